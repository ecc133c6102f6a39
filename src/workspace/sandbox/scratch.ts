import { mkdirSync, mkdtempSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { removeAtDeath } from '../../process/index.ts'
import { real, statsAt } from './paths.ts'
import { unavailable } from './programs.ts'
import { type Held, Shared } from './shared.ts'

/** A folder that only Belay can reach, and that goes when Belay does. */
export interface Scratch {
  path: string
  isBroken(): boolean
  close(): Promise<void>
}

/** Holds the scratch folders of all of this user's sandboxes, so that one rule hides them from each other. */
export function sandboxesFolder(): string {
  return join(real(tmpdir()), `belay-sandbox-${process.getuid?.()}`)
}

const scratches = new Shared<Scratch>(60 * 60_000)

/** The folder that the commands with one key share. It goes an hour after the last of them. */
export function holdScratch(key: string, prepare?: (path: string) => void): Promise<Held<Scratch>> {
  return scratches.hold(key, async () => {
    const scratch = makeScratch()
    prepare?.(scratch.path)
    return scratch
  })
}

export function makeScratch(): Scratch {
  const parent = sandboxesFolder()
  mkdirSync(parent, { recursive: true, mode: 0o700 })
  const stats = statsAt(parent)
  if (!stats?.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o077)
    throw unavailable(`${parent} is not a private folder of this user. Remove it, or set TMPDIR to another folder.`)
  const path = mkdtempSync(`${parent}/`)
  const cancel = removeAtDeath(path, 'tree')
  return {
    path,
    isBroken: () => !statsAt(path),
    // What cannot be removed now is left to the watchdog.
    close: () => rm(path, { recursive: true, force: true }).then(cancel, () => {}),
  }
}
