import { type Message, messageOf } from '../../messages/index.ts'
import {
  type Change,
  type LoggedEvent,
  type MessageRange,
  type SessionQuery,
  type SessionRecord,
  type SessionStore,
  sessionExists,
  sessionNotFound,
} from '../../record/index.ts'
import { storeClosed, storeCorrupt } from '../errors.ts'
import { batchesFromJson, eventsFromJson, messageFromJson, recordFromJson } from '../long-lists.ts'
import { type Page, pageBounds, toPage } from '../query.ts'
import { type Listener, Watchers } from '../watchers.ts'
import { unpack, withChanges, withText } from './packed-events.ts'
import { type Executor, listQuery, prepareQueries, type Queries, toColumn } from './queries.ts'
import { grown, selectMessages } from './reads.ts'
import type { Db } from './schema.ts'
import { apply, indexedOf, putMessages, putMetadata, toRow } from './writes.ts'

/** What a database may use to schedule a write. One that `canWait` may be overtaken by other sessions' writes. */
export interface WriteHints {
  sessionId: string
  canWait?: boolean
}

/** An open, migrated database, with all that differs between dialects. */
export interface SqlDatabase<Transaction extends Executor = Db> {
  db: Db
  /** For queries outside a transaction. `db` by default. */
  reader?: Executor
  /** False where a transaction locks the whole database. */
  rowLocks: boolean
  /** Runs `work` so that all of it is written or none. A transaction of its own, by default. */
  write?<T>(work: (transaction: Transaction) => Promise<T>, hints: WriteHints): Promise<T>
  /** The clock that all users of the database share. */
  now(transaction: Transaction): number | Promise<number>
  /** Lets other connections know that the session has changed, if the transaction commits. */
  announce(transaction: Transaction, sessionId: string): Promise<void>
  /**
   * Refreshes watched sessions as others announce them, with any that it may have missed. Returns a function that stops
   * it.
   */
  listen(watched: Watched): () => void
  close(): Promise<void>
}

export interface Watched {
  has(sessionId: string): boolean
  all(): string[]
  /** Reads the record and tells its watchers. */
  refresh(db: Executor, sessionId: string): Promise<void>
}

type Open = SqlDatabase<Executor> & { reader: Executor; queries: Queries }

/** The store in SQL that SQLite and Postgres both understand. It opens its database at first use. */
export class SqlStore implements SessionStore {
  readonly #name: string
  readonly #connect: () => Promise<SqlDatabase<Executor>>
  readonly #watchers = new Watchers(() => this.#listen())
  readonly #pending = new Set<Promise<unknown>>()
  #opening: Promise<Open> | undefined
  #closing: Promise<void> | undefined

  /** Error messages refer to the database by `name`. */
  constructor(name: string, connect: () => Promise<SqlDatabase<Executor>>) {
    this.#name = name
    this.#connect = connect
  }

  async create(record: SessionRecord, messages: readonly Message[] = []): Promise<void> {
    const { id } = record.info
    const row = toRow(id, record)
    await this.#write({ sessionId: id }, async ({ queries, announce }, trx) => {
      if ((await queries.insertSession(trx, row)).rows.length === 0) throw sessionExists(id)
      await putMetadata(queries, trx, row.id, record)
      await putMessages(queries, trx, row.id, record.revision, messages)
      await announce(trx, id)
    })
    this.#watchers.notify(id, row.json)
  }

  async get(sessionId: string): Promise<SessionRecord | undefined> {
    const { rows } = await this.#use(({ reader, queries }) => queries.getSession(reader, { id: toColumn(sessionId) }))
    return rows[0] && this.#parse(recordFromJson, rows[0].json)
  }

  async list(query: SessionQuery = {}): Promise<Page> {
    const { limit, before } = pageBounds(query)
    const { rows } = await this.#use(({ db }) => db.executeQuery(listQuery(db, query, limit + 1, before).compile()))
    const records = rows.map((row) => this.#parse(recordFromJson, row.json))
    return toPage(records, limit)
  }

  messages(sessionId: string, range?: MessageRange): Promise<Message[]> {
    return this.#messages(sessionId, range)
  }

  async events(sessionId: string, after: number): Promise<LoggedEvent[]> {
    const session_id = toColumn(sessionId)
    const { rows } = await this.#use(({ reader, queries }) => queries.getEvents(reader, { session_id, after }))
    const events = rows
      .flatMap((row) => this.#parse(eventsFromJson, row.json).flatMap(unpack))
      .filter(({ id }) => id > after)
    const holders = new Set(
      events.flatMap((event) =>
        (event.textInMessage || event.changesInMessage) && event.type === 'part' ? event.messageId : [],
      ),
    )
    const messages = await Promise.all([...holders].map((from) => this.#messages(sessionId, { from, limit: 1 })))
    if (holders.size === 0) return events
    return events
      .flatMap((event) => withChanges(event, messages.flat()) ?? [])
      .flatMap((event) => withText(event, messages.flat()) ?? [])
  }

  async update(
    sessionId: string,
    change: (record: SessionRecord, now: number) => Change | undefined,
    { canWait }: { canWait?: boolean } = {},
  ): Promise<SessionRecord> {
    const { json, written } = await this.#write({ sessionId, canWait }, async ({ queries, now, announce }, trx) => {
      const [row] = (await queries.lockSession(trx, { id: toColumn(sessionId) })).rows
      if (!row) throw sessionNotFound(sessionId)
      const record = this.#parse(recordFromJson, row.json)
      // Read these before calling `change`, which may modify the record.
      const old = indexedOf(record)
      const next = change(record, await now(trx))
      if (!next) return { json: row.json, written: false }
      const json = await apply(queries, trx, sessionId, old, next)
      await announce(trx, sessionId)
      return { json, written: true }
    })
    if (written) this.#watchers.notify(sessionId, json)
    return recordFromJson(json)
  }

  async delete(sessionId: string): Promise<void> {
    const existed = await this.#write({ sessionId }, async ({ queries, announce }, trx) => {
      if ((await queries.deleteSession(trx, { id: toColumn(sessionId) })).rows.length === 0) return false
      await announce(trx, sessionId)
      return true
    })
    if (existed) this.#watchers.notify(sessionId, undefined)
  }

  watch(sessionId: string, listener: Listener): () => void {
    if (this.#closing) throw storeClosed()
    return this.#watchers.add(sessionId, listener)
  }

  /** Lets the calls in progress finish first. */
  close(): Promise<void> {
    this.#watchers.clear()
    this.#closing ??= Promise.allSettled(this.#pending).then(async () => {
      await (await this.#opening)?.close()
      this.#opening = undefined
    })
    return this.#closing
  }

  async #messages(sessionId: string, range: MessageRange | undefined): Promise<Message[]> {
    const rows = await this.#use(({ reader, queries }) => selectMessages(queries, reader, sessionId, range))
    return rows.map((row) => {
      const message = this.#parse(messageFromJson, row.json)
      return row.events === null ? message : grown(message, this.#parse(batchesFromJson, `[${row.events}]`))
    })
  }

  async #open(): Promise<Open> {
    const database = await this.#connect()
    return { reader: database.db, ...database, queries: prepareQueries(database.db, database) }
  }

  async #use<T>(work: (open: Open) => T | Promise<T>): Promise<T> {
    if (this.#closing) throw storeClosed()
    this.#opening ??= this.#open().catch((error) => {
      this.#opening = undefined
      throw error
    })
    const result = this.#opening.then(work)
    this.#pending.add(result)
    try {
      return await result
    } finally {
      this.#pending.delete(result)
    }
  }

  #write<T>(hints: WriteHints, work: (open: Open, transaction: Executor) => Promise<T>): Promise<T> {
    return this.#use((open) => {
      const inTransaction = (trx: Executor): Promise<T> => work(open, trx)
      return open.write?.(inTransaction, hints) ?? open.db.transaction().execute(inTransaction)
    })
  }

  #listen(): () => void {
    let stopped = false
    let stop = (): void => {}
    const start = ({ queries, listen }: Open): void => {
      if (stopped) return
      stop = listen({
        has: (sessionId) => this.#watchers.has(sessionId),
        all: () => this.#watchers.sessionIds(),
        refresh: async (db, sessionId) => {
          const { rows } = await queries.getSession(db, { id: toColumn(sessionId) })
          this.#watchers.notify(sessionId, rows[0]?.json)
        },
      })
    }
    // Every other call reports why the database does not open. A watch goes on trying.
    const attempt = (): void =>
      void this.#use(start).catch(() => {
        if (stopped) return
        const timer = setTimeout(attempt, 1_000)
        stop = () => clearTimeout(timer)
      })
    attempt()
    return () => {
      stopped = true
      stop()
    }
  }

  #parse<T>(fromJson: (json: string) => T, json: string): T {
    try {
      return fromJson(json)
    } catch (error) {
      throw storeCorrupt(this.#name, messageOf(error), error)
    }
  }
}
