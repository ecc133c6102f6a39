// A mount needs something to stand on. So a guarded path that does not exist is an empty folder while commands run.
// Git does not see empty folders, and snapshots leave these out.

import { randomBytes } from 'node:crypto'
import { mkdirSync, rmdirSync } from 'node:fs'
import { uptime } from 'node:os'
import { basename, join } from 'node:path'
import { removeAtDeath } from '../../../process/index.ts'
import { attempt, pathsIn, statsAt } from '../paths.ts'

/** The sticky bit tells a placeholder from a folder of the user's. */
const STICKY = 0o1000
const CLAIM = /^\.belay-[0-9a-f]{16}$/

export function needsPlaceholder(path: string): boolean {
  const stats = statsAt(path)
  if (!stats) return true
  return (
    stats.isDirectory() && (stats.mode & STICKY) !== 0 && pathsIn(path).every((inner) => CLAIM.test(basename(inner)))
  )
}

/**
 * Makes a placeholder, or shares the one that is there, and returns a function that gives it up. Removing it would lift
 * every mount on it. So each command, of any process, keeps an empty folder in it, and only the last `rmdir` succeeds.
 */
export function holdPlaceholder(path: string): () => void {
  const claim = join(path, `.belay-${randomBytes(8).toString('hex')}`)
  const cancel = removeAtDeath(claim, 'empty')
  const release = (): void => {
    const bootedAt = Date.now() - uptime() * 1000
    const isStale = (other: string): boolean => CLAIM.test(basename(other)) && (statsAt(other)?.ctimeMs ?? 0) < bootedAt
    for (const folder of [claim, ...pathsIn(path).filter(isStale), path]) attempt(() => rmdirSync(folder))
    cancel()
  }
  for (let tries = 1; ; tries++) {
    try {
      mkdirSync(path, { recursive: true, mode: STICKY | 0o755 })
      mkdirSync(claim)
      return release
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT' && tries < 5) continue
      release()
      throw error
    }
  }
}
