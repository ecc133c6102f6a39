import { existsSync, statSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import Database from 'libsql'
import { BelayError } from '../../messages/index.ts'

export type Mode = 'ro' | 'rw'

/** SQLite's own wait for a lock blocks the thread, so it is short. The rest of the wait is on timers. */
const BLOCK_MS = 3
/** SQLite finds an existing table in any schema. Only these statements have to name the file's. */
const NEEDS_SCHEMA = /^\s*(pragma|create (unique |virtual )?(table|index|view|trigger)( if not exists)?) /i

const attached = new Set<FileHandle>()

/**
 * A connection that lets go of its file when it is closed. libsql keeps a connection open until each of its statements
 * has been garbage collected, so the file is attached to a database in memory, as the schema `belay`, and detached again.
 */
export class FileHandle {
  readonly database: Database.Database = new Database(':memory:')
  readonly #path: string
  readonly #attachment: string
  /** The files that the connection has open, by path, once `watchFiles` has been called. */
  readonly #inodes = new Map<string, bigint | undefined>()

  constructor(path: string, mode: Mode) {
    this.#path = path
    this.#attachment = `attach '${pathToFileURL(path).href.replaceAll("'", '%27')}?mode=${mode}' as belay`
    this.database.exec(`pragma busy_timeout = ${BLOCK_MS}`)
  }

  attach(): void {
    this.database.exec(this.#attachment)
    if (attached.size === 0) process.on('exit', closeAll)
    attached.add(this)
  }

  prepare(sql: string): Database.Statement {
    return this.database.prepare(sql.replace(NEEDS_SCHEMA, '$&belay.'))
  }

  /** Notes which files are open, for `assertInPlace`. Call it once the log exists. */
  watchFiles(): void {
    for (const path of [this.#path, `${this.#path}-wal`]) this.#inodes.set(path, inodeOf(path))
  }

  /** SQLite goes on writing to a file that has lost its name, where nobody will ever read what it writes. */
  assertInPlace(): void {
    const lost = this.#lostFile()
    if (!lost) return
    const what = `${lost} was deleted, moved or replaced while Belay had it open, so nothing more is read or stored`
    throw new BelayError('store-failed', `${what}. Stop every process that uses it, and start again.`)
  }

  /** The last connection to close folds the log into the file, and deletes the log. */
  close(): void {
    if (attached.delete(this)) {
      if (attached.size === 0) process.off('exit', closeAll)
      try {
        this.#detach()
      } catch {
        // The log still holds every write, and the next connection reads it.
      }
    }
    this.database.close()
  }

  #detach(): void {
    const { database } = this
    if (database.inTransaction) database.exec('rollback')
    const lost = this.#lostFile()
    // SQLite leaves the log of a moved file alone, and would later apply it to whatever has taken the file's place.
    if (lost === this.#path) database.exec('pragma belay.wal_checkpoint(truncate)')
    database.exec('detach belay')
    if (lost || this.#inodes.size === 0 || !existsSync(`${this.#path}-wal`)) return
    // Two connections that close at the same moment can each take the other for the last.
    database.exec(`${this.#attachment}; detach belay`)
  }

  #lostFile(): string | undefined {
    for (const [path, inode] of this.#inodes) if (inodeOf(path) !== inode) return path
    return undefined
  }
}

/** A program that exits without closing its store leaves no log either. */
function closeAll(): void {
  for (const handle of attached) handle.close()
}

/** No other file can get the number of one that is open, even if that has been deleted. */
function inodeOf(path: string): bigint | undefined {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino
}
