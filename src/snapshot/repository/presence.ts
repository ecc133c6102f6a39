// Who is at work in a data folder. Each has a file in `.processes`, so that a restore and the others keep apart, and so
// that nothing is deleted from under a backup.

import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { describeBlocker } from '../../process/identity.ts'
import { namesIn, statOf } from '../files.ts'
import { isLeftOver, localPidOf, ownedName } from './claims.ts'

type Role = 'runtime' | 'backup' | 'restore'

const PROCESSES_FOLDER = '.processes'
/** It is in the data folder while a restore swaps the files, which then do not belong together. */
export const UNFINISHED_RESTORE = '.restore-unfinished'
/** It describes a backup, which otherwise looks like a data folder. */
export const BACKUP_MANIFEST = 'backup.json'

const HEARTBEAT_MS = 15_000
/** A process on another host counts as gone once its file has not been touched for this long. */
const SILENCE_MS = 60_000
const ENTRY = /^[0-9a-f]{8}_.+\.(runtime|backup|restore)$/

/** One process's entry. It counts until it leaves, or the process dies. */
export class Presence {
  readonly path: string
  readonly #heartbeat: NodeJS.Timeout

  /** Rejects during a restore. Both sides enter before they look for the other, so they cannot miss each other. */
  constructor(root: string, role: Role) {
    if (isBackup(root)) throw notADataFolder(root)
    this.path = join(root, PROCESSES_FOLDER, `${ownedName(randomUUID())}.${role}`)
    mkdirSync(join(root, PROCESSES_FOLDER), { recursive: true, mode: 0o700 })
    writeFileSync(this.path, '', { mode: 0o600 })
    this.#heartbeat = setInterval(() => this.#touch(), HEARTBEAT_MS).unref()
    const others = entriesIn(root).filter((name) => !this.path.endsWith(name))
    const other = others.find((name) => role === 'restore' || name.endsWith('.restore'))
    if (!other && (role === 'restore' || !existsSync(join(root, UNFINISHED_RESTORE)))) return
    this.leave()
    if (other) throw folderInUse(root, other)
    throw new BelayError('restore-unfinished', `A restore into ${root} was cut off. Run belay restore again.`)
  }

  /** False if it was taken for dead, or the data folder has gone. */
  get isListed(): boolean {
    return existsSync(this.path)
  }

  leave(): void {
    clearInterval(this.#heartbeat)
    try {
      remove(this.path)
    } catch {
      // The entry stops counting when this process ends.
    }
  }

  #touch(): void {
    try {
      utimesSync(this.path, new Date(), new Date())
    } catch {
      // Whatever has happened to the folder is reported by the next work in it.
    }
  }
}

/** The paths of the entries of the backups that are being taken. */
export function backupsIn(root: string): string[] {
  return entriesIn(root).flatMap((name) => (name.endsWith('.backup') ? join(root, PROCESSES_FOLDER, name) : []))
}

/** The folder that holds what has been deleted since a backup began. It has the layout of `snapshots`. */
export function savedFor(backup: string): string {
  return `${backup}-saved`
}

/** It removes the entries of processes that have gone. */
function entriesIn(root: string): string[] {
  const folder = join(root, PROCESSES_FOLDER)
  const isSilent = (name: string): boolean => Date.now() - (statOf(join(folder, name))?.mtimeMs ?? 0) > SILENCE_MS
  return namesIn(folder).filter((name) => {
    if (!ENTRY.test(name)) return false
    const isGone = localPidOf(name) ? isLeftOver(name) : isSilent(name)
    if (isGone) remove(join(folder, name))
    return !isGone
  })
}

function remove(entry: string): void {
  for (const path of [entry, savedFor(entry)]) rmSync(path, { recursive: true, force: true, maxRetries: 3 })
}

/** The content is checked, as a data folder may hold someone's own file of that name. */
function isBackup(root: string): boolean {
  const path = join(root, BACKUP_MANIFEST)
  return statOf(path)?.isFile() === true && readFileSync(path, 'utf8').includes('"snapshotFormat"')
}

/** Even listing the sessions writes to the database, after which the backup would fail its own check. */
function notADataFolder(root: string): BelayError {
  return new BelayError(
    'data-folder-is-backup',
    `${root} is a backup, and using it as a data folder would spoil it. To look into it or work from it, restore it into a new folder: belay restore BACKUP --data-dir NEW_FOLDER.`,
  )
}

function folderInUse(root: string, entry: string): BelayError {
  const pid = localPidOf(entry)
  const elsewhere = `a process on another host or in another container. Stop it there. One that has died counts for ${SILENCE_MS / 1000} s.`
  const what = entry.endsWith('.restore') ? 'is being restored' : 'is in use'
  return new BelayError('data-folder-busy', `${root} ${what} by ${pid ? describeBlocker(pid) : elsewhere}`)
}
