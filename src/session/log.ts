import { type LoggedTurn, logOf, type Message, messageNotFound } from '../messages/index.ts'
import type { MessageReader, SessionRecord } from '../record/index.ts'
import { pendingPaths } from '../undo/index.ts'

/** A session's turns, or those from the one that holds the message `from`. */
export async function readLog(
  reader: MessageReader,
  record: SessionRecord,
  from: string | undefined,
): Promise<LoggedTurn[]> {
  const { revert } = record.info
  const logged = (messages: Message[]): LoggedTurn[] => logOf(messages, revert, pendingPaths(record, messages))
  if (from === undefined) return logged(await reader.all())
  const recent = await reader.turnsFrom(from)
  if (recent.length === 0) throw messageNotFound(from)
  const ids = new Set(recent.map(({ id }) => id))
  const undoReachesFurther = [revert, revert?.files].some((point) => point && !ids.has(point.messageId))
  return logged(undoReachesFurther ? await reader.all() : recent)
    .filter(({ messageId }) => ids.has(messageId))
    .map((turn, at) => ({ ...turn, number: at + 1 }))
}
