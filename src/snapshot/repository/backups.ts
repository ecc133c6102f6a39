// A backup copies the database first and the snapshots after it, and takes no lock. So until it has ended, whatever is
// deleted from a store is first saved for it, as its copy of the database may still refer to that.

import { copyFileSync, existsSync, linkSync, mkdirSync, rmSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { codeOf, ifPresent } from '../errors.ts'
import { namesIn, statOf } from '../files.ts'
import { FORMAT_1_BARRIER } from './claims.ts'
import { backupsIn, savedFor } from './presence.ts'

/** The folders of a store that describe work in progress. After a restore, they would be taken for what a crash left. */
const IN_PROGRESS = ['claims', 'calls', 'logs', 'modes', 'drafts', 'packing']

/** Whether a backup needs a path, which is relative to the folder `snapshots`. */
export function isWorthKeeping(path: string): boolean {
  const [, folder = '', name] = path.split('/')
  return !IN_PROGRESS.includes(folder) || name === undefined || name === FORMAT_1_BARRIER
}

/** Call it just before you delete `paths`, which are files or folders in `repository`. */
export function saveForBackups(repository: string, paths: readonly string[]): void {
  for (const backup of backupsIn(dirname(dirname(repository)))) {
    const saved = savedFor(backup)
    try {
      for (const path of paths) save(path, join(saved, basename(repository), relative(repository, path)))
    } catch (error) {
      if (existsSync(backup)) throw error
    }
    if (!existsSync(backup)) rmSync(saved, { recursive: true, force: true, maxRetries: 3 })
  }
}

function save(from: string, to: string): void {
  const stats = statOf(from)
  if (stats?.isDirectory()) for (const name of namesIn(from)) save(join(from, name), join(to, name))
  if (!stats?.isFile()) return
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 })
  try {
    linkSync(from, to)
  } catch (error) {
    // Hard links cannot cross file systems.
    if (codeOf(error) !== 'EEXIST') ifPresent(() => copyFileSync(from, to))
  }
}
