import { open, stat } from 'node:fs/promises'
import { pathToFileURL } from 'node:url'
import Database from 'libsql/promise'
import type { RawConnection } from './driver.ts'

export const LOG_BYTES = 16 * 2 ** 20
const CHECK_EVERY_MS = 50

/** With these, SQLite leaves checkpoints to us, and the log's size shows when one is due. */
export const CHECKPOINT_PRAGMAS = ['wal_autocheckpoint = 0', `journal_size_limit = ${LOG_BYTES}`]

/**
 * Copies the log into the database, on another thread and under the write lock. SQLite's own way blocks this thread for
 * two disk syncs. It also takes no such lock, and before 3.51.3 a write by another connection can then corrupt the file
 * (https://sqlite.org/wal.html#walresetbug).
 */
export class Checkpoints {
  readonly #path: string
  readonly #writer: RawConnection
  readonly #pragmas: readonly string[]
  #running: Promise<void> | undefined
  /** Absent until the first write. */
  #checkedAt: number | undefined

  /** `pragmas` say how the disk is synced. */
  constructor(path: string, writer: RawConnection, pragmas: readonly string[]) {
    this.#path = path
    this.#writer = writer
    this.#pragmas = pragmas
  }

  /** Call this after each write. SQLite truncates the log at the first write that follows a checkpoint. */
  noteWrite(): void {
    const now = performance.now()
    if (this.#running || now - (this.#checkedAt ?? Number.NEGATIVE_INFINITY) < CHECK_EVERY_MS) return
    this.#checkedAt = now
    this.#running = this.#checkpointIfOver(LOG_BYTES).finally(() => (this.#running = undefined))
  }

  /** Leaves little for SQLite's own last checkpoint, which blocks this thread, and which only the last connection makes. */
  async close(): Promise<void> {
    await this.#running
    if (this.#checkedAt !== undefined) await this.#checkpointIfOver(0)
  }

  async #checkpointIfOver(bytes: number): Promise<void> {
    try {
      if ((await stat(`${this.#path}-wal`)).size > bytes) await this.#checkpoint()
    } catch {
      // The log still holds every write, and the next check tries again.
    }
  }

  async #checkpoint(): Promise<void> {
    // Sync the log before taking the write lock, as that is most of the wait. Closing a file drops this process's locks
    // on it, but SQLite holds none on the log.
    const log = await open(`${this.#path}-wal`, 'r+')
    await log.datasync().finally(() => log.close())
    const statements = [...this.#pragmas, 'wal_checkpoint(passive)'].map((pragma) => `pragma ${pragma}`)
    await this.#writer.transact(async () => {
      // This opens the file by its path, and must not fold the log into another that has taken its place.
      this.#writer.assertInPlace()
      const database = new Database(`${pathToFileURL(this.#path)}?mode=rw`, {})
      await database.exec(statements.join('; ')).finally(() => database.close())
    })
  }
}
