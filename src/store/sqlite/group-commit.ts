import { CompiledQuery } from 'kysely'
import type { Executor } from '../sql/queries.ts'
import type { About } from '../sql/store.ts'
import type { Bare } from './driver.ts'

/** These keep one transaction short enough not to hold up the event loop or another process. */
const MAX_URGENT = 32
const MAX_PATIENT = 12

const SAVEPOINT = CompiledQuery.raw('savepoint one')
const ROLL_BACK = CompiledQuery.raw('rollback to one')
const RELEASE = CompiledQuery.raw('release one')

interface Write {
  sessionId: string
  work(transaction: Executor): Promise<unknown>
  resolve(value: unknown): void
  reject(error: unknown): void
}

/** Lets the writes that come in one turn of the event loop share a commit. Each still succeeds or fails by itself. */
export class GroupCommit {
  readonly #db: Bare
  readonly #urgent: Write[] = []
  #patient: Write[] = []
  #busy = false

  constructor(db: Bare) {
    this.#db = db
  }

  write<T>(work: (transaction: Executor) => Promise<T>, { sessionId, canWait }: About): Promise<T> {
    return new Promise((resolve, reject) => {
      if (!canWait) this.#hurry(sessionId)
      const queue =
        canWait && !this.#urgent.some((write) => write.sessionId === sessionId) ? this.#patient : this.#urgent
      queue.push({ sessionId, work, resolve, reject })
      this.#schedule()
    })
  }

  /** A session's own writes keep their order. */
  #hurry(sessionId: string): void {
    this.#urgent.push(...this.#patient.filter((write) => write.sessionId === sessionId))
    this.#patient = this.#patient.filter((write) => write.sessionId !== sessionId)
  }

  #schedule(): void {
    if (this.#busy || this.#urgent.length + this.#patient.length === 0) return
    this.#busy = true
    setImmediate(async () => {
      await this.#commit([...this.#urgent.splice(0, MAX_URGENT), ...this.#patient.splice(0, MAX_PATIENT)])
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
