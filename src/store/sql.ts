import {
  type Change,
  type LoggedEvent,
  type SessionQuery,
  type SessionRecord,
  type SessionStore,
  sessionExists,
  sessionNotFound,
} from '../agent/index.ts'
import { type Message, messageOf } from '../messages/index.ts'
import { storeClosed, storeCorrupt } from './errors.ts'
import { type Page, pageBounds, toPage } from './query.ts'
import { digestOf, listQuery, prepareQueries, type Queries, toColumn } from './sql-queries.ts'
import type { Db, Tables } from './sql-schema.ts'
import { type Listener, Watchers } from './watchers.ts'

/** An open, migrated database, with all that differs between dialects. */
export interface SqlDatabase {
  db: Db
  /** False where a transaction locks the whole database. */
  rowLocks: boolean
  /** Runs `work` so that all of it is written or none. A transaction of its own, by default. */
  write?<T>(work: (transaction: Db) => Promise<T>): Promise<T>
  /** The clock that all users of the database share. */
  now(transaction: Db): number | Promise<number>
  /** Lets other connections know that the session has changed, if the transaction commits. */
  announce(transaction: Db, sessionId: string): Promise<void>
  /** Refreshes watched sessions as others announce them, with any that it may have missed. Returns the way to stop. */
  listen(watched: Watched): () => void
  close(): Promise<void>
}

export interface Watched {
  has(sessionId: string): boolean
  all(): string[]
  /** Reads the record and tells its watchers. */
  refresh(db: Db, sessionId: string): Promise<void>
}

type Open = SqlDatabase & { queries: Queries }

/** The store in SQL that SQLite and Postgres both understand. It opens its database at first use. */
export class SqlStore implements SessionStore {
  readonly #name: string
  readonly #connect: () => Promise<SqlDatabase>
  readonly #watchers = new Watchers(() => this.#listen())
  readonly #pending = new Set<Promise<unknown>>()
  #opening: Promise<Open> | undefined
  #closing: Promise<void> | undefined

  /** `name` is how errors call the database. */
  constructor(name: string, connect: () => Promise<SqlDatabase>) {
    this.#name = name
    this.#connect = connect
  }

  async create(record: SessionRecord, messages: readonly Message[] = []): Promise<void> {
    const { id } = record.info
    const row = toRow(id, record)
    await this.#write(async ({ queries, announce }, trx) => {
      if ((await queries.insertSession(trx, row)).length === 0) throw sessionExists(id)
      await putMetadata(queries, trx, row.id, record)
      await putMessages(queries, trx, row.id, record.revision, messages)
      await announce(trx, id)
    })
    this.#watchers.notify(id, row.json)
  }

  async get(sessionId: string): Promise<SessionRecord | undefined> {
    const [row] = await this.#use(({ db, queries }) => queries.getSession(db, { id: toColumn(sessionId) }))
    return row && this.#parse<SessionRecord>(row)
  }

  async list(query: SessionQuery = {}): Promise<Page> {
    const { limit, before } = pageBounds(query)
    const { rows } = await this.#use(({ db }) => db.executeQuery(listQuery(db, query, limit + 1, before).compile()))
    const records = rows.map((row) => this.#parse<SessionRecord>(row))
    return toPage(records, limit)
  }

  async messages(sessionId: string): Promise<Message[]> {
    const rows = await this.#use(({ db, queries }) => queries.getMessages(db, { session_id: toColumn(sessionId) }))
    return rows.map((row) => this.#parse<Message>(row))
  }

  async events(sessionId: string, after: number): Promise<LoggedEvent[]> {
    const rows = await this.#use(({ db, queries }) => queries.getEvents(db, { session_id: toColumn(sessionId), after }))
    return rows.flatMap((row) => this.#parse<LoggedEvent[]>(row)).filter(({ id }) => id > after)
  }

  async update(
    sessionId: string,
    change: (record: SessionRecord, now: number) => Change | undefined,
  ): Promise<SessionRecord> {
    const { json, written } = await this.#write(async ({ queries, now, announce }, trx) => {
      const [row] = await queries.lockSession(trx, { id: toColumn(sessionId) })
      if (!row) throw sessionNotFound(sessionId)
      const next = change(this.#parse(row), await now(trx))
      if (!next) return { json: row.json, written: false }
      // Parsed again, as `change` may have altered its copy.
      const json = await apply(queries, trx, sessionId, this.#parse(row), next)
      await announce(trx, sessionId)
      return { json, written: true }
    })
    if (written) this.#watchers.notify(sessionId, json)
    return JSON.parse(json)
  }

  async delete(sessionId: string): Promise<void> {
    const existed = await this.#write(async ({ queries, announce }, trx) => {
      if ((await queries.deleteSession(trx, { id: toColumn(sessionId) })).length === 0) return false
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

  async #open(): Promise<Open> {
    const database = await this.#connect()
    return { ...database, queries: prepareQueries(database.db, database) }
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

  #write<T>(work: (open: Open, transaction: Db) => Promise<T>): Promise<T> {
    return this.#use((open) => {
      const inTransaction = (trx: Db): Promise<T> => work(open, trx)
      return open.write?.(inTransaction) ?? open.db.transaction().execute(inTransaction)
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
          const [row] = await queries.getSession(db, { id: toColumn(sessionId) })
          this.#watchers.notify(sessionId, row?.json)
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

  #parse<T>({ json }: { json: string }): T {
    try {
      return JSON.parse(json)
    } catch (error) {
      throw storeCorrupt(this.#name, messageOf(error), error)
    }
  }
}

function toRow(sessionId: string, record: SessionRecord): Tables['belay_sessions'] {
  const { updatedAt, worktree } = record.info
  return {
    id: toColumn(sessionId),
    updated_at: updatedAt,
    worktree: worktree === undefined ? null : toColumn(worktree),
    json: JSON.stringify(record),
  }
}

/** Writes a change, and touches no index that it leaves the same. Returns the new record's JSON. */
async function apply(queries: Queries, trx: Db, sessionId: string, old: SessionRecord, next: Change): Promise<string> {
  const record = { ...next.record, revision: old.revision + 1 }
  const { info, log } = record
  const row = toRow(sessionId, record)
  const session_id = row.id
  const moved = info.updatedAt !== old.info.updatedAt || info.worktree !== old.info.worktree
  await (moved ? queries.setSession : queries.setRecord)(trx, row)
  if (JSON.stringify(info.metadata) !== JSON.stringify(old.info.metadata)) {
    await queries.deleteMetadata(trx, { session_id })
    await putMetadata(queries, trx, session_id, record)
  }
  for (const id of next.remove ?? []) await queries.deleteMessage(trx, { session_id, id: toColumn(id) })
  if (next.messages) await putMessages(queries, trx, session_id, record.revision, next.messages)
  const last = next.events?.at(-1)
  if (last) await queries.insertEvents(trx, { session_id, last_id: last.id, json: JSON.stringify(next.events) })
  if (log.after !== old.log.after) await queries.deleteEvents(trx, { session_id, after: log.after })
  return row.json
}

async function putMetadata(queries: Queries, trx: Db, session_id: string, { info }: SessionRecord): Promise<void> {
  for (const [key, value] of Object.entries(info.metadata)) {
    if (value !== undefined)
      await queries.insertMetadata(trx, { session_id, key: toColumn(key), digest: digestOf(value) })
  }
}

async function putMessages(
  queries: Queries,
  trx: Db,
  session_id: string,
  revision: number,
  messages: readonly Message[],
): Promise<void> {
  for (const [ordinal, message] of messages.entries()) {
    await queries.putMessage(trx, {
      session_id,
      id: toColumn(message.id),
      revision,
      ordinal,
      json: JSON.stringify(message),
    })
  }
}
