// A mount needs something to stand on. So a guarded path that does not exist is an empty folder while commands run.

import { randomBytes } from 'node:crypto'
import { accessSync, constants, mkdirSync, rmdirSync } from 'node:fs'
import { uptime } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { isPlaceholder, PLACEHOLDER_CLAIM, PLACEHOLDER_MODE, removeAtDeath } from '../../../process/index.ts'
import { attempt, pathsIn, statsAt } from '../paths.ts'

export function needsPlaceholder(path: string): boolean {
  const stats = statsAt(path)
  return !stats || isPlaceholder(path, stats)
}

/** Where neither Belay nor a command could make a path, it needs no placeholder. An owner could change a folder's mode. */
export function canBeMade(path: string): boolean {
  try {
    accessSync(dirname(path), constants.W_OK)
    return true
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'EROFS' && statsAt(dirname(path))?.uid === process.getuid?.()
  }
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
    const isStale = (other: string): boolean =>
      PLACEHOLDER_CLAIM.test(basename(other)) && (statsAt(other)?.ctimeMs ?? 0) < bootedAt
    for (const folder of [claim, ...pathsIn(path).filter(isStale), path]) attempt(() => rmdirSync(folder))
    cancel()
  }
  for (let tries = 1; ; tries++) {
    try {
      mkdirSync(path, { recursive: true, mode: PLACEHOLDER_MODE })
      mkdirSync(claim)
      return release
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT' && tries < 5) continue
      release()
      throw error
    }
  }
}
