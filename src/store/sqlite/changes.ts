import { messageOf } from '../../messages/index.ts'
import { type Executor, fromColumn, type Prepared, prepare, toColumn } from '../sql/queries.ts'
import type { Watched } from '../sql/store.ts'
import type { SqliteDb } from './driver.ts'

const POLL_MS = 20
export const KEPT_CHANGES = 1_000
const TRIM_EVERY = 100

/**
 * SQLite cannot notify, so each write leaves its session's id in a short log, which watchers follow.
 * A poll costs the same however many sessions are watched.
 */
export class ChangeLog {
  readonly #db: SqliteDb
  readonly #insert: Prepared<{ session_id: string }>
  readonly #trim: Prepared<{ kept: number }>
  readonly #since: Prepared<{ serial: number }, { serial: number; session_id: string }>
  #writes = 0
  /** Advances only while something is watched, so that a write between `watch` and the first poll is not missed. */
  #seen: { version?: unknown; serial: number } = { serial: 0 }

  constructor(db: SqliteDb) {
    this.#db = db
    this.#insert = prepare(({ session_id }) => db.insertInto('belay_changes').values({ session_id }))
    this.#trim = prepare(({ kept }) =>
      db.deleteFrom('belay_changes').where(
        'serial',
        '<=',
        db.selectFrom('belay_changes').select((eb) => eb(eb.fn.max('serial'), '-', kept).as('serial')),
      ),
    )
    this.#since = prepare(({ serial }) =>
      db.selectFrom('belay_changes').selectAll().where('serial', '>', serial).orderBy('serial'),
    )
  }

  async announce(transaction: Executor, sessionId: string): Promise<void> {
    await this.#insert(transaction, { session_id: toColumn(sessionId) })
    if (this.#writes++ % TRIM_EVERY === 0) await this.#trim(transaction, { kept: KEPT_CHANGES })
  }

  listen(watched: Watched): () => void {
    let state: 'well' | 'failing' | 'stopped' = 'well'
    const timer = setTimeout(async () => {
      try {
        const version = this.#db.raw.dataVersion()
        // Holding the connection keeps this store's own writes from overtaking what the poll has read.
        if (version !== this.#seen.version) await this.#db.raw.hold((db) => this.#poll(db, version, watched))
        if (state === 'failing') state = 'well'
      } catch (error) {
        if (state === 'well') {
          process.emitWarning(`Watching sessions failed: ${messageOf(error)}`, 'BelayWarning')
          state = 'failing'
        }
      }
      if (state !== 'stopped') timer.refresh()
    }, POLL_MS)
    return () => {
      state = 'stopped'
      clearTimeout(timer)
    }
  }

  async #poll(db: Executor, version: unknown, watched: Watched): Promise<void> {
    const { serial } = this.#seen
    const { rows: changes } = await this.#since(db, { serial })
    const missedSome = (changes[0]?.serial ?? 0) > serial + 1
    const changed = missedSome ? watched.all() : new Set(changes.map(({ session_id }) => fromColumn(session_id)))
    for (const sessionId of changed) if (watched.has(sessionId)) await watched.refresh(db, sessionId)
    this.#seen = { version, serial: changes.at(-1)?.serial ?? serial }
  }
}
