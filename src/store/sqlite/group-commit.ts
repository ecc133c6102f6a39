import { CompiledQuery } from 'kysely'
import type { Executor } from '../sql/queries.ts'
import type { WriteHints } from '../sql/store.ts'
import { LockTimeout, type RawConnection } from './driver.ts'

/** These keep one transaction short enough not to hold up the event loop or another process. */
const MAX_URGENT = 32
const MAX_DEFERRED = 12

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
  readonly #db: RawConnection
  readonly #urgent: Write[] = []
  #deferred: Write[] = []
  #busy = false

  constructor(db: RawConnection) {
    this.#db = db
  }

  write<T>(work: (transaction: Executor) => Promise<T>, { sessionId, canWait }: WriteHints): Promise<T> {
    return new Promise((resolve, reject) => {
      if (!canWait) this.#makeUrgent(sessionId)
      const queue =
        canWait && !this.#urgent.some((write) => write.sessionId === sessionId) ? this.#deferred : this.#urgent
      queue.push({ sessionId, work, resolve, reject })
      this.#schedule()
    })
  }

  /** Moves a session's deferred writes to the urgent queue, so that its writes keep their order. */
  #makeUrgent(sessionId: string): void {
    this.#urgent.push(...this.#deferred.filter((write) => write.sessionId === sessionId))
    this.#deferred = this.#deferred.filter((write) => write.sessionId !== sessionId)
  }

  #schedule(): void {
    if (this.#busy || this.#urgent.length + this.#deferred.length === 0) return
    this.#busy = true
    setImmediate(async () => {
      await this.#commit([...this.#urgent.splice(0, MAX_URGENT), ...this.#deferred.splice(0, MAX_DEFERRED)])
      this.#busy = false
      this.#schedule()
    })
  }

  async #commit(group: Write[]): Promise<void> {
    const settlers: (() => void)[] = []
    try {
      await this.#db.transact(async (transaction) => {
        for (const write of group)
          settlers.push(await (group.length > 1 ? runInSavepoint : runWrite)(write, transaction))
      })
      for (const settle of settlers) settle()
    } catch (error) {
      // Otherwise each further group would wait for the same lock, one after the other.
      const queued = error instanceof LockTimeout ? [...this.#urgent.splice(0), ...this.#deferred.splice(0)] : []
      for (const { reject } of [...group, ...queued]) reject(error)
    }
  }
}

async function runWrite({ work, resolve }: Write, transaction: Executor): Promise<() => void> {
  const value = await work(transaction)
  return () => resolve(value)
}

async function runInSavepoint(write: Write, transaction: Executor): Promise<() => void> {
  await transaction.executeQuery(SAVEPOINT)
  const settle = await runWrite(write, transaction).catch(async (error: unknown) => {
    // This fails where SQLite has given up the whole transaction, as on a full disk.
    await transaction.executeQuery(ROLL_BACK).catch(() => Promise.reject(error))
    return () => write.reject(error)
  })
  await transaction.executeQuery(RELEASE)
  return settle
}
