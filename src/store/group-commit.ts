import { CompiledQuery } from 'kysely'
import type { Db } from './sql-schema.ts'

/** Keeps one transaction short enough not to hold up the event loop or another process. */
const MAX_GROUP = 32

interface Write {
  work(transaction: Db): Promise<unknown>
  resolve(value: unknown): void
  reject(error: unknown): void
}

/** Lets the writes that come in one turn of the event loop share a commit. Each still succeeds or fails by itself. */
export class GroupCommit {
  readonly #db: Db
  readonly #waiting: Write[] = []
  #busy = false

  constructor(db: Db) {
    this.#db = db
  }

  write<T>(work: (transaction: Db) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ work, resolve, reject })
      this.#schedule()
    })
  }

  #schedule(): void {
    if (this.#busy || this.#waiting.length === 0) return
    this.#busy = true
    setImmediate(async () => {
      while (this.#waiting.length > 0) await this.#commit(this.#waiting.splice(0, MAX_GROUP))
      this.#busy = false
    })
  }

  async #commit(group: Write[]): Promise<void> {
    const settlers: (() => void)[] = []
    try {
      await this.#db.transaction().execute(async (transaction) => {
        for (const write of group) settlers.push(await (group.length > 1 ? apart : alone)(write, transaction))
      })
      for (const settle of settlers) settle()
    } catch (error) {
      for (const { reject } of group) reject(error)
    }
  }
}

async function alone({ work, resolve }: Write, transaction: Db): Promise<() => void> {
  const value = await work(transaction)
  return () => resolve(value)
}

async function apart(write: Write, transaction: Db): Promise<() => void> {
  const run = (statement: string): Promise<unknown> => transaction.executeQuery(CompiledQuery.raw(statement))
  await run('savepoint one')
  const settle = await alone(write, transaction).catch(async (error: unknown) => {
    // This fails where SQLite has given up the whole transaction, as on a full disk.
    await run('rollback to one').catch(() => Promise.reject(error))
    return () => write.reject(error)
  })
  await run('release one')
  return settle
}
