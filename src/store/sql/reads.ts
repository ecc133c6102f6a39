// The messages that rows become.

import { applyEvent, type Message } from '../../messages/index.ts'
import type { MessageRange } from '../../record/index.ts'
import { type PackedEvent, withText } from './packed-events.ts'
import { type Executor, type MessageRow, type Queries, toColumn } from './queries.ts'

export async function selectMessages(
  queries: Queries,
  db: Executor,
  sessionId: string,
  range: MessageRange | undefined,
): Promise<MessageRow[]> {
  const session_id = toColumn(sessionId)
  if (!range) return (await queries.getMessages(db, { session_id })).rows
  const { from, to, limit } = range
  if (from !== undefined) return (await queries.getMessagesFrom(db, { session_id, id: toColumn(from), limit })).rows
  const latestFirst =
    to === undefined
      ? queries.getLastMessages(db, { session_id, limit })
      : queries.getMessagesTo(db, { session_id, id: toColumn(to), limit })
  return (await latestFirst).rows.reverse()
}

/** A message, with the events that were stored in place of its later forms. A packed delta applies as one long delta. */
export function grown(message: Message, batches: PackedEvent[][]): Message {
  const events = batches.flat().filter((event) => 'messageId' in event && event.messageId === message.id)
  let messages = [message]
  for (const packed of events.sort((a, b) => a.id - b.id)) {
    const event = withText(packed, messages)
    if (event) messages = applyEvent(messages, event)
  }
  return messages[0] ?? message
}
