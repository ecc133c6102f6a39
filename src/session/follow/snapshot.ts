import { type Message, withBoundedSummary } from '../../messages/index.ts'
import { MessageReader, type SessionRecord, type SessionStore } from '../../record/index.ts'

/** The messages that a follower starts from, and the record whose events come after them. */
export interface Snapshot {
  record: SessionRecord
  messages: Message[]
  /** Present if there are earlier messages. */
  cursor?: string
}

/** With `tail`, it reads only the turns that hold that many messages, and may have to take a later record. */
export async function readSnapshot(
  store: SessionStore,
  record: SessionRecord,
  tail: number | undefined,
): Promise<Snapshot> {
  const { id } = record.info
  if (tail === undefined) return { record, messages: await store.messages(id) }
  if (tail === 0) return { record, messages: [] }
  const reader = new MessageReader(store, id)
  const messages = (await reader.lastTurns(tail)).map(withBoundedSummary)
  const first = messages[0]?.id
  const hasEarlier = first !== undefined && (await reader.range({ to: first, limit: 2 })).length > 1
  // If later turns have run, the events after `record` could add messages from before the tail, which would land at its end.
  const now = (await store.get(id)) ?? record
  return now.epoch === record.epoch
    ? { record, messages, ...(hasEarlier && { cursor: first }) }
    : readSnapshot(store, now, tail)
}
