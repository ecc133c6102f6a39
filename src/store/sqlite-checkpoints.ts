import { pathToFileURL } from 'node:url'
import Database from 'libsql/promise'
import type { Bare } from './sqlite-driver.ts'

const EVERY_WRITES = 1_000
const CHECKPOINT = 'pragma wal_checkpoint(passive)'

/** Folds the log into the database on another thread. SQLite would do it in a commit, and block for two disk syncs. */
export class Checkpoints {
  readonly #path: string
  readonly #writer: Bare
  #database: Database | undefined
  #running: Promise<void> | undefined
  #writes = 0

  constructor(path: string, writer: Bare) {
    this.#path = path
    this.#writer = writer
  }

  noteWrite(): void {
    if (++this.#writes < EVERY_WRITES || this.#running) return
    this.#writes = 0
    // After a failure the log is still whole, and SQLite's own checkpoint follows.
    this.#running = this.#run()
      .catch(() => {})
      .finally(() => (this.#running = undefined))
  }

  async close(): Promise<void> {
    await this.#running
    this.#database?.close()
  }

  async #run(): Promise<void> {
    this.#database ??= new Database(`${pathToFileURL(this.#path)}?mode=rw`, {})
    const database = this.#database
    // The log starts over only if all of it is folded in. So writes wait for the last pass, which the others keep short.
    await database.exec(CHECKPOINT)
    await database.exec(CHECKPOINT)
    await this.#writer.hold(() => database.exec(CHECKPOINT))
  }
}
