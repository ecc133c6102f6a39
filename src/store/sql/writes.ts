// The rows that a record and a change become.

import type { Message } from '../../messages/index.ts'
import type { Change, SessionRecord } from '../../record/index.ts'
import { eventsToJson, messageToJson, recordToJson } from '../long-lists.ts'
import { pack, withoutManyChanges } from './packed-events.ts'
import { digestOf, type Executor, type Queries, toColumn } from './queries.ts'
import type { Tables } from './schema.ts'

/** The fields of a record that are also stored in other columns and tables. */
interface Indexed {
  revision: number
  updatedAt: number
  worktree: string | undefined
  metadata: string
  after: number
  last: number
}

export function indexedOf({ revision, info: { updatedAt, worktree, metadata }, log }: SessionRecord): Indexed {
  return { revision, updatedAt, worktree, metadata: JSON.stringify(metadata), after: log.after, last: log.last }
}

export function toRow(sessionId: string, record: SessionRecord): Tables['belay_sessions'] {
  const { updatedAt, worktree } = record.info
  return {
    id: toColumn(sessionId),
    updated_at: updatedAt,
    worktree: worktree === undefined ? null : toColumn(worktree),
    json: recordToJson(record),
  }
}

/** Writes a change, and touches no index that it leaves the same. Returns the new record's JSON. */
export async function apply(
  queries: Queries,
  trx: Executor,
  sessionId: string,
  old: Indexed,
  next: Change,
): Promise<string> {
  const record = { ...next.record, revision: old.revision + 1 }
  const { updatedAt, worktree, metadata, after } = indexedOf(record)
  const row = toRow(sessionId, record)
  const session_id = row.id
  const moved = updatedAt !== old.updatedAt || worktree !== old.worktree
  await (moved ? queries.setSession : queries.setRecord)(trx, row)
  if (metadata !== old.metadata) {
    await queries.deleteMetadata(trx, { session_id })
    await putMetadata(queries, trx, session_id, record)
  }
  for (const id of next.remove ?? []) await queries.deleteMessage(trx, { session_id, id: toColumn(id) })
  const { messages = [], growing = [], events = [] } = next
  const last = events.at(-1)
  const whole: Message[] = []
  for (const message of messages) {
    const mayAppend = last !== undefined && growing.includes(message)
    const mark = { session_id, id: toColumn(message.id), after: old.last }
    if (!mayAppend || (await queries.markGrowing(trx, mark)).rows.length === 0) whole.push(message)
  }
  // Old events go first, so that a message that has grown from them can take their room.
  if (after !== old.after) {
    for (const { id } of whole) await queries.unmarkGrowing(trx, { session_id, id: toColumn(id) })
    await queries.deleteEvents(trx, { session_id, after })
  }
  await putMessages(queries, trx, session_id, record.revision, whole)
  if (last)
    await queries.insertEvents(trx, {
      session_id,
      last_id: last.id,
      json: eventsToJson(pack(events, messages).map((event) => withoutManyChanges(event, whole))),
    })
  return row.json
}

export async function putMetadata(
  queries: Queries,
  trx: Executor,
  session_id: string,
  { info }: SessionRecord,
): Promise<void> {
  for (const [key, value] of Object.entries(info.metadata)) {
    if (value !== undefined)
      await queries.insertMetadata(trx, { session_id, key: toColumn(key), digest: digestOf(value) })
  }
}

export async function putMessages(
  queries: Queries,
  trx: Executor,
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
      json: messageToJson(message),
    })
  }
}
