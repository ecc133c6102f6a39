import { CompiledQuery } from 'kysely'
import type { Executor } from './sql-queries.ts'
import type { Bare } from './sqlite-driver.ts'

/** Keeps one transaction short enough not to hold up the event loop or another process. */
const MAX_GROUP = 32

const SAVEPOINT = CompiledQuery.raw('savepoint one')
const ROLL_BACK = CompiledQuery.raw('rollback to one')
const RELEASE = CompiledQuery.raw('release one')

interface Write {
  work(transaction: Executor): Promise<unknown>
  resolve(value: unknown): void
  reject(error: unknown): void
}

/** Lets the writes that come in one turn of the event loop share a commit. Each still succeeds or fails by itself. */
export class GroupCommit {
  readonly #db: Bare
  readonly #waiting: Write[] = []
  #busy = false

  constructor(db: Bare) {
    this.#db = db
  }

  write<T>(work: (transaction: Executor) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ work, resolve, reject })
      this.#schedule()
    })
  }

  #schedule(): void {
    if (this.#busy || this.#waiting.length === 0) return
    this.#busy = true
    setImmediate(async () => {
      await this.#commit(this.#waiting.splice(0, MAX_GROUP))
      this.#busy = false
      this.#schedule()
    })
  }

  async #commit(group: Write[]): Promise<void> {
    const settlers: (() => void)[] = []
    try {
      await this.#db.transact(async (transaction) => {
        for (const write of group) settlers.push(await (group.length > 1 ? apart : alone)(write, transaction))
      })
      for (const settle of settlers) settle()
    } catch (error) {
      for (const { reject } of group) reject(error)
    }
  }
}

async function alone({ work, resolve }: Write, transaction: Executor): Promise<() => void> {
  const value = await work(transaction)
  return () => resolve(value)
}

async function apart(write: Write, transaction: Executor): Promise<() => void> {
  await transaction.executeQuery(SAVEPOINT)
  const settle = await alone(write, transaction).catch(async (error: unknown) => {
    // This fails where SQLite has given up the whole transaction, as on a full disk.
    await transaction.executeQuery(ROLL_BACK).catch(() => Promise.reject(error))
    return () => write.reject(error)
  })
  await transaction.executeQuery(RELEASE)
  return settle
}
