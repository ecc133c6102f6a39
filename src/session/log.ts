import { beginsTurn, indexOfMessage, type LoggedTurn, logOf, type Message } from '../messages/index.ts'
import type { MessageReader, SessionRecord } from '../record/index.ts'
import { messagesOfUndo, pendingPaths } from '../undo/index.ts'

/** A session's turns, or those from the one that holds the message `from`. */
export async function readLog(
  reader: MessageReader,
  record: SessionRecord,
  from: string | undefined,
): Promise<LoggedTurn[]> {
  const { revert } = record.info
  const logged = (messages: Message[]): LoggedTurn[] => logOf(messages, revert, pendingPaths(record, messages))
  if (from === undefined) return logged(await reader.all())
  // A pending undo may begin further back.
  const messages = await messagesOfUndo(reader, revert, {}, [from])
  const start = indexOfMessage(messages, from)
  const earlier = messages.slice(0, start + 1).filter(beginsTurn).length - 1
  return logged(messages)
    .slice(Math.max(earlier, 0))
    .map((turn, at) => ({ ...turn, number: at + 1 }))
}
