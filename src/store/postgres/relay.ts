import { type RawBuilder, sql } from 'kysely'
import type { Db } from '../sql/schema.ts'
import { retrying } from './errors.ts'

/** Holds a value that one node leaves for another, such as file contents that must stay out of a workflow's history. */
export class Relay {
  readonly #db: Db
  readonly #retryMs: number

  constructor(db: Db, retryMs: number) {
    this.#db = db
    this.#retryMs = retryMs
  }

  /** Like `put`, but replaces an earlier value. */
  async set(id: string, json: string): Promise<void> {
    await this.#run(sql`
      insert into belay_relay (id, json) values (${id}, ${json})
      on conflict (id) do update set json = excluded.json, touched_at = now()`)
  }

  async put(id: string, json: string): Promise<void> {
    await this.#run(sql`insert into belay_relay (id, json) values (${id}, ${json}) on conflict do nothing`)
  }

  /** Reads the value, and marks it as in use. */
  read(id: string): Promise<string | undefined> {
    return this.#run(sql`update belay_relay set touched_at = now() where id = ${id} returning json`)
  }

  /** Marks the value as in use, and with `json` replaces it. A value that has been dropped is not brought back. */
  async touch(id: string, json?: string): Promise<void> {
    await this.#run(
      sql`update belay_relay set touched_at = now(), json = coalesce(${json ?? null}, json) where id = ${id}`,
    )
  }

  /** Drops the value, unless it was marked as in use within `silentMs`. Tells whether it did. */
  async drop(id: string, silentMs = 0): Promise<boolean> {
    const isSilent = sql`touched_at <= now() - ${silentMs} * interval '1 millisecond'`
    return (await this.#run(sql`delete from belay_relay where id = ${id} and ${isSilent} returning id as json`)) === id
  }

  async #run(query: RawBuilder<{ json: string }>): Promise<string | undefined> {
    return (await retrying(this.#retryMs, () => query.execute(this.#db))).rows[0]?.json
  }
}
