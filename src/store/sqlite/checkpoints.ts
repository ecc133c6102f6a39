import { open, stat } from 'node:fs/promises'
import { pathToFileURL } from 'node:url'
import Database from 'libsql/promise'
import type { Bare } from './driver.ts'

export const LOG_BYTES = 16 * 2 ** 20
const LOOK_EVERY_MS = 50

/** With these, SQLite leaves checkpoints to us, and the log's size shows when one is due. */
export const CHECKPOINT_PRAGMAS = ['wal_autocheckpoint = 0', `journal_size_limit = ${LOG_BYTES}`]

/**
 * Folds the log into the database, on another thread and under the write lock. SQLite's own way blocks this thread for
 * two disk syncs. It also takes no such lock, and before 3.51.3 a write by another connection can then corrupt the file
 * (https://sqlite.org/wal.html#walresetbug).
 */
export class Checkpoints {
  readonly #path: string
  readonly #writer: Bare
  readonly #pragmas: readonly string[]
  #database: Database | undefined
  #running: Promise<void> | undefined
  /** Absent until the first write. */
  #lookedAt: number | undefined

  /** `pragmas` say how the disk is synced. */
  constructor(path: string, writer: Bare, pragmas: readonly string[]) {
    this.#path = path
    this.#writer = writer
    this.#pragmas = pragmas
  }

  /** For after each write. The first that follows a checkpoint has cut the log back. */
  noteWrite(): void {
    const now = performance.now()
    if (this.#running || now - (this.#lookedAt ?? Number.NEGATIVE_INFINITY) < LOOK_EVERY_MS) return
    this.#lookedAt = now
    this.#running = this.#foldIfOver(LOG_BYTES).finally(() => (this.#running = undefined))
  }

  /** libsql lets go of the file only at a later garbage collection, so SQLite's own last checkpoint may never come. */
  async close(): Promise<void> {
    await this.#running
    if (this.#lookedAt !== undefined) await this.#foldIfOver(0)
    this.#database?.close()
  }

  async #foldIfOver(bytes: number): Promise<void> {
    try {
      if ((await stat(`${this.#path}-wal`)).size > bytes) await this.#fold()
    } catch {
      // The log still holds every write, and the next look tries again.
    }
  }

  async #fold(): Promise<void> {
    this.#database ??= new Database(`${pathToFileURL(this.#path)}?mode=rw`, {})
    const database = this.#database
    // Most of the wait for the disk needs no lock. SQLite holds none on the log's file, so closing it drops none.
    const log = await open(`${this.#path}-wal`, 'r+')
    await log.datasync().finally(() => log.close())
    const statements = [...this.#pragmas, 'wal_checkpoint(passive)'].map((pragma) => `pragma ${pragma}`)
    await this.#writer.transact(() => database.exec(statements.join('; ')))
  }
}
