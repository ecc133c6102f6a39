import { sql } from 'kysely'
import type { Db } from '../sql/schema.ts'
import { Interrupted } from './errors.ts'

const LOCK_NOT_AVAILABLE = '55P03'

/**
 * Runs each session's writes one after the other. They would take turns on its row anyway, but each with a connection,
 * so one row that stays locked could use up the pool and hold up every other session.
 */
export class SessionWrites {
  readonly #db: Db
  readonly #name: string
  /** The last write of each session. It resolves with its error if it was interrupted. */
  readonly #last = new Map<string, Promise<Interrupted | undefined>>()

  constructor(db: Db, name: string) {
    this.#db = db
    this.#name = name
  }

  write<T>(sessionId: string, work: (transaction: Db) => Promise<T>): Promise<T> {
    const written = this.#writeAfter(this.#last.get(sessionId), work)
    const ended = written.then(
      () => undefined,
      (error: unknown) => (error instanceof Interrupted ? error : undefined),
    )
    this.#last.set(sessionId, ended)
    void ended.then(() => this.#last.get(sessionId) === ended && this.#last.delete(sessionId))
    return written
  }

  async #writeAfter<T>(
    earlier: Promise<Interrupted | undefined> | undefined,
    work: (trx: Db) => Promise<T>,
  ): Promise<T> {
    // Writes that waited behind an outage share its failure. Otherwise their waits would add up.
    const interruption = await earlier
    if (interruption) throw interruption
    try {
      return await this.#db.transaction().execute(work)
    } catch (error) {
      const { cause } = error as { cause?: { code?: string } }
      throw cause?.code === LOCK_NOT_AVAILABLE ? await this.#locked(cause) : error
    }
  }

  /** Postgres does not say who held the lock, so this names the oldest writer that is not itself waiting. */
  async #locked(cause: unknown): Promise<Interrupted> {
    const oldest = sql<{ pid: number; client: string | null }>`
      select pid, host(client_addr) as client from pg_stat_activity
      where cardinality(pg_blocking_pids(pid)) = 0 and pid in (
        select pid from pg_locks where relation = 'belay_sessions'::regclass and granted and mode <> 'AccessShareLock')
      order by xact_start limit 1`
    const [holder] = (await oldest.execute(this.#db).catch(() => undefined))?.rows ?? []
    const who = holder
      ? `its process ${holder.pid}${holder.client ? `, for a client at ${holder.client}` : ''}. End that transaction, as with select pg_terminate_backend(${holder.pid}),`
      : 'another connection. Look for it in pg_stat_activity, end it,'
    return new Interrupted('store-failed', `${this.#name} keeps the session locked for ${who} and try again.`, {
      cause,
    })
  }
}
