import { BelayError, type Message, withBoundedSummary } from '../../messages/index.ts'
import { MessageReader, type SessionRecord, type SessionStore } from '../../record/index.ts'

/** How often a tail is read, if a new run begins during each reading. */
const MAX_READINGS = 20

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
  let before = record
  for (let reading = 0; reading < MAX_READINGS; reading++) {
    const messages = (await reader.lastTurns(tail)).map(withBoundedSummary)
    const first = messages[0]?.id
    const hasEarlier = first !== undefined && (await reader.range({ to: first, limit: 2 })).length > 1
    // If later turns have run, the events after `before` could add messages from before the tail, which would land at its end.
    const now = (await store.get(id)) ?? before
    if (now.epoch === before.epoch) return { record: before, messages, ...(hasEarlier && { cursor: first }) }
    before = now
  }
  throw new BelayError(
    'busy',
    `The session ${id} began a new run each of the ${MAX_READINGS} times that its tail was read. Try again, or follow it without a tail.`,
  )
}
