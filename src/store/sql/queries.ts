import { createHash } from 'node:crypto'
import { type Compilable, type CompiledQuery, type Expression, type SqlBool, sql } from 'kysely'
import type { SessionQuery } from '../../record/index.ts'
import { canonical, type Position } from '../query.ts'
import type { Db, Tables } from './schema.ts'

/** Escapes text as in a JSON string, because databases cut text at NUL and replace lone surrogates. */
export function toColumn(text: string): string {
  return JSON.stringify(text).slice(1, -1)
}

export function fromColumn(column: string): string {
  return JSON.parse(`"${column}"`)
}

/** A metadata value of any size, in a form that fits an index. */
export function digestOf(value: unknown): string {
  return createHash('sha256')
    .update(String(canonical(value)))
    .digest('base64url')
}

/** A database, a transaction or a bare connection. */
export interface Executor {
  executeQuery<Row>(query: CompiledQuery<Row>): Promise<{ rows: Row[] }>
}

export type Prepared<Args, Row = unknown> = (db: Executor, args: Args) => Promise<{ rows: Row[] }>

/** Compiles a query once, with the name of each argument in place of its value. So every value must be an argument. */
export function prepare<Args extends object, Row>(build: (args: Args) => Compilable<Row>): Prepared<Args, Row> {
  const query = build(new Proxy({} as Args, { get: (_, name) => name })).compile()
  const names = query.parameters as (keyof Args)[]
  return (db, args) => db.executeQuery<Row>({ ...query, parameters: names.map((name) => args[name]) })
}

type Session = Tables['belay_sessions']
type OfSession = { session_id: string }
type Json = { json: string }
type OfMessage = OfSession & { id: string }

/** `events` are the rows of the log that are still to be applied to the message, joined by commas. */
export type MessageRow = Json & { events: string | null }

export interface Queries {
  insertSession: Prepared<Session>
  getSession: Prepared<Pick<Session, 'id'>, Json>
  lockSession: Prepared<Pick<Session, 'id'>, Json>
  setRecord: Prepared<Pick<Session, 'id' | 'json'>>
  setSession: Prepared<Session>
  deleteSession: Prepared<Pick<Session, 'id'>>
  insertMetadata: Prepared<Tables['belay_metadata']>
  deleteMetadata: Prepared<OfSession>
  putMessage: Prepared<Tables['belay_messages']>
  /** Gives no row if the message is not stored. */
  markGrowing: Prepared<OfMessage & { after: number }>
  unmarkGrowing: Prepared<OfMessage>
  getMessages: Prepared<OfSession, MessageRow>
  getMessagesFrom: Prepared<OfMessage & { limit: number }, MessageRow>
  /** This and the next give the latest first. */
  getMessagesTo: Prepared<OfMessage & { limit: number }, MessageRow>
  getLastMessages: Prepared<OfSession & { limit: number }, MessageRow>
  deleteMessage: Prepared<OfMessage>
  insertEvents: Prepared<Tables['belay_events']>
  getEvents: Prepared<OfSession & { after: number }, Json>
  /** It keeps those that a growing message still needs. */
  deleteEvents: Prepared<OfSession & { after: number }>
}

export function prepareQueries(db: Db, { rowLocks }: { rowLocks: boolean }): Queries {
  const sessions = db.selectFrom('belay_sessions').select('json')
  // One statement reads a message and its events, so that no write can come between them.
  const events = sql<string | null>`case when m.events_after is not null then (
    select string_agg(e.json, ',') from belay_events e where e.session_id = m.session_id and e.last_id > m.events_after
  ) end`
  const messagesOf = (session_id: string, order: 'asc' | 'desc') =>
    db
      .selectFrom('belay_messages as m')
      .select(['m.json', events.as('events')])
      .where('m.session_id', '=', session_id)
      .orderBy('m.revision', order)
      .orderBy('m.ordinal', order)
  const isPlaced = (operator: '<=' | '>=', { session_id, id }: OfMessage): Expression<SqlBool> =>
    sql`(m.revision, m.ordinal) ${sql.raw(operator)}
      (select revision, ordinal from belay_messages where session_id = ${session_id} and id = ${id})`
  return {
    insertSession: prepare(({ id, updated_at, worktree, json }) =>
      db
        .insertInto('belay_sessions')
        .values({ id, updated_at, worktree, json })
        .onConflict((conflict) => conflict.doNothing())
        .returning('id'),
    ),
    getSession: prepare(({ id }) => sessions.where('id', '=', id)),
    lockSession: prepare(({ id }) => (rowLocks ? sessions.forUpdate() : sessions).where('id', '=', id)),
    setRecord: prepare(({ id, json }) => db.updateTable('belay_sessions').set({ json }).where('id', '=', id)),
    setSession: prepare(({ id, updated_at, worktree, json }) =>
      db.updateTable('belay_sessions').set({ updated_at, worktree, json }).where('id', '=', id),
    ),
    deleteSession: prepare(({ id }) => db.deleteFrom('belay_sessions').where('id', '=', id).returning('id')),
    insertMetadata: prepare(({ session_id, key, digest }) =>
      db.insertInto('belay_metadata').values({ session_id, key, digest }),
    ),
    deleteMetadata: prepare(({ session_id }) => db.deleteFrom('belay_metadata').where('session_id', '=', session_id)),
    putMessage: prepare(({ session_id, id, revision, ordinal, json }) =>
      db
        .insertInto('belay_messages')
        .values({ session_id, id, revision, ordinal, json })
        .onConflict((conflict) =>
          conflict
            .columns(['session_id', 'id'])
            .doUpdateSet(({ ref }) => ({ json: ref('excluded.json'), events_after: sql`null` })),
        ),
    ),
    markGrowing: prepare(({ session_id, id, after }) =>
      db
        .updateTable('belay_messages')
        .set({ events_after: sql`coalesce(events_after, ${after})` })
        .where('session_id', '=', session_id)
        .where('id', '=', id)
        .returning('id'),
    ),
    unmarkGrowing: prepare(({ session_id, id }) =>
      db
        .updateTable('belay_messages')
        .set({ events_after: sql`null` })
        .where('session_id', '=', session_id)
        .where('id', '=', id)
        .where('events_after', 'is not', null),
    ),
    getMessages: prepare(({ session_id }) => messagesOf(session_id, 'asc')),
    getMessagesFrom: prepare((at) => messagesOf(at.session_id, 'asc').where(isPlaced('>=', at)).limit(at.limit)),
    getMessagesTo: prepare((at) => messagesOf(at.session_id, 'desc').where(isPlaced('<=', at)).limit(at.limit)),
    getLastMessages: prepare(({ session_id, limit }) => messagesOf(session_id, 'desc').limit(limit)),
    deleteMessage: prepare(({ session_id, id }) =>
      db.deleteFrom('belay_messages').where('session_id', '=', session_id).where('id', '=', id),
    ),
    insertEvents: prepare(({ session_id, last_id, json }) =>
      db.insertInto('belay_events').values({ session_id, last_id, json }),
    ),
    getEvents: prepare(({ session_id, after }) =>
      db
        .selectFrom('belay_events')
        .select('json')
        .where('session_id', '=', session_id)
        .where('last_id', '>', after)
        .orderBy('last_id'),
    ),
    deleteEvents: prepare(({ session_id, after }) => {
      const neededAfter = sql`select min(events_after) from belay_messages
        where session_id = ${session_id} and events_after is not null and events_after < ${after}`
      return db
        .deleteFrom('belay_events')
        .where('session_id', '=', session_id)
        .where('last_id', '<=', sql<number>`coalesce((${neededAfter}), ${after})`)
    }),
  }
}

export function listQuery(db: Db, filter: SessionQuery, limit: number, before?: Position): Compilable<Json> {
  let query = db.selectFrom('belay_sessions').select('json').orderBy('updated_at', 'desc').orderBy('id', 'desc')
  if (filter.worktree !== undefined) query = query.where('worktree', '=', toColumn(filter.worktree))
  for (const [key, value] of Object.entries(filter.metadata ?? {})) {
    const having = db.selectFrom('belay_metadata').select('session_id').where('key', '=', toColumn(key))
    query =
      value === undefined
        ? query.where('id', 'not in', having)
        : query.where('id', 'in', having.where('digest', '=', digestOf(value)))
  }
  if (before) {
    query = query.where((eb) => eb(eb.refTuple('updated_at', 'id'), '<', eb.tuple(before[0], toColumn(before[1]))))
  }
  return query.limit(limit)
}
