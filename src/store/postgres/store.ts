import type { Message } from '../../messages/index.ts'
import type { Change, LoggedEvent, MessageRange, SessionQuery, SessionRecord } from '../../record/index.ts'
import type { Page } from '../query.ts'
import { SqlStore } from '../sql/store.ts'
import type { Listener } from '../watchers.ts'
import { retrying } from './errors.ts'
import type { PostgresDatabase } from './open.ts'
import { type PostgresStoreOptions, settingsOf } from './options.ts'
import type { Relay } from './relay.ts'

export type { PostgresStoreOptions }

/**
 * Keeps sessions in Postgres, for any number of machines to share. It connects at first use.
 *
 * @example
 * const runtime = await createRuntime({ agent, store: new PostgresStore(process.env.DATABASE_URL) })
 */
export class PostgresStore extends SqlStore {
  readonly #retryMs: number
  readonly #opened: { database?: PostgresDatabase }

  constructor(options: PostgresStoreOptions | string) {
    const settings = settingsOf(options)
    const opened: { database?: PostgresDatabase } = {}
    super(settings.name, async () => {
      const { openPostgres } = await import('./open.ts')
      opened.database = await openPostgres(settings)
      return opened.database
    })
    this.#retryMs = settings.retryMs
    this.#opened = opened
  }

  override create(record: SessionRecord, messages?: readonly Message[]): Promise<void> {
    return retrying(this.#retryMs, () => super.create(record, messages))
  }

  override get(sessionId: string): Promise<SessionRecord | undefined> {
    return retrying(this.#retryMs, () => super.get(sessionId))
  }

  override list(query?: SessionQuery): Promise<Page> {
    return retrying(this.#retryMs, () => super.list(query))
  }

  override messages(sessionId: string, range?: MessageRange): Promise<Message[]> {
    return retrying(this.#retryMs, () => super.messages(sessionId, range))
  }

  override events(sessionId: string, after: number): Promise<LoggedEvent[]> {
    return retrying(this.#retryMs, () => super.events(sessionId, after))
  }

  /** `change` is called again if its write is known not to have been committed. */
  override update(
    sessionId: string,
    change: (record: SessionRecord, now: number) => Change | undefined,
  ): Promise<SessionRecord> {
    return retrying(this.#retryMs, () => super.update(sessionId, change))
  }

  override delete(sessionId: string): Promise<void> {
    return retrying(this.#retryMs, () => super.delete(sessionId))
  }

  /** Connections answer in any order, so a record that a later one has overtaken is left out. */
  override watch(sessionId: string, listener: Listener): () => void {
    let createdAt: number | undefined
    let oldest = 0
    return super.watch(sessionId, (record) => {
      if (record && record.info.createdAt === createdAt && record.revision < oldest) return
      createdAt = record?.info.createdAt ?? createdAt
      oldest = record?.revision ?? Number.POSITIVE_INFINITY
      listener(record)
    })
  }

  /** @internal */
  async relay(): Promise<Relay> {
    if (this.#opened.database) return this.#opened.database.relay
    await this.list({ limit: 1 })
    return this.relay()
  }
}
