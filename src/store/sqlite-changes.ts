import { CompiledQuery } from 'kysely'
import { messageOf } from '../messages/index.ts'
import type { Watched } from './sql.ts'
import { fromColumn, type Prepared, prepare, toColumn } from './sql-queries.ts'
import type { Db } from './sql-schema.ts'

const POLL_MS = 20
export const KEPT_CHANGES = 1_000
const TRIM_EVERY = 100

/** Changes with each commit by another connection, and costs no disk read. */
const DATA_VERSION = CompiledQuery.raw('pragma data_version')

/**
 * SQLite cannot notify, so each write leaves its session's id in a short log, which watchers follow.
 * A look costs the same however many sessions are watched.
 */
export class ChangeLog {
  readonly #db: Db
  readonly #insert: Prepared<{ session_id: string }>
  readonly #trim: Prepared<{ kept: number }>
  readonly #since: Prepared<{ serial: number }, { serial: number; session_id: string }>
  #writes = 0
  /** Moves only while something is watched, so no write falls between `watch` and the first look. */
  #seen: { version?: number; serial: number } = { serial: 0 }

  constructor(db: Db) {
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

  async announce(transaction: Db, sessionId: string): Promise<void> {
    await this.#insert(transaction, { session_id: toColumn(sessionId) })
    if (this.#writes++ % TRIM_EVERY === 0) await this.#trim(transaction, { kept: KEPT_CHANGES })
  }

  listen(watched: Watched): () => void {
    let state: 'well' | 'failing' | 'stopped' = 'well'
    const timer = setTimeout(async () => {
      // Holding the connection keeps this store's own writes from overtaking what a look has read.
      const [look] = await Promise.allSettled([this.#db.connection().execute((db) => this.#look(db, watched))])
      if (state === 'stopped') return
      if (look.status === 'rejected' && state === 'well') {
        process.emitWarning(`Watching sessions failed: ${messageOf(look.reason)}`, 'BelayWarning')
      }
      state = look.status === 'rejected' ? 'failing' : 'well'
      timer.refresh()
    }, POLL_MS)
    return () => {
      state = 'stopped'
      clearTimeout(timer)
    }
  }

  async #look(db: Db, watched: Watched): Promise<void> {
    const version = (await db.executeQuery<{ data_version: number }>(DATA_VERSION)).rows[0]?.data_version
    if (version === this.#seen.version) return
    const { serial } = this.#seen
    const changes = await this.#since(db, { serial })
    const missedSome = (changes[0]?.serial ?? 0) > serial + 1
    const changed = missedSome ? watched.all() : new Set(changes.map(({ session_id }) => fromColumn(session_id)))
    for (const sessionId of changed) if (watched.has(sessionId)) await watched.refresh(db, sessionId)
    this.#seen = { version, serial: changes.at(-1)?.serial ?? serial }
  }
}
