// The log names every path that a turn changed, which after an install is megabytes. So each turn's is fetched once.
import { beginsTurn, type Client, type LoggedTurn, type Message } from '../belay.ts'

/** All that a session's log depends on. */
interface LogSource {
  id: string
  /** Present if the session has earlier messages than `messages`. */
  cursor: string | undefined
  messages: readonly Message[]
  hasPendingUndo: boolean
}

export interface KnownLog extends LogSource {
  /** By the id of each turn's prompt. */
  turns: ReadonlyMap<string, LoggedTurn>
}

/** Asks for the turns from the first message that is not as it was. A pending undo can change any turn without that. */
export async function updateLog(
  client: Pick<Client, 'log'>,
  now: LogSource,
  known: KnownLog | undefined,
): Promise<KnownLog> {
  const { id, cursor, messages } = now
  const isUsable = known?.id === id && !known.hasPendingUndo && !now.hasPendingUndo
  const changedAt = isUsable ? messages.findIndex((message, at) => message !== known.messages[at]) : 0
  if (isUsable && changedAt < 0) return { ...now, turns: known.turns }
  const start = messages.findLastIndex((message, at) => at <= changedAt && beginsTurn(message))
  const earlier = isUsable && start > 0 ? known.turns : []
  const later = await client.log(id, { from: start > 0 ? messages[start]?.id : cursor })
  return { ...now, turns: new Map([...earlier, ...later.map((turn) => [turn.messageId, turn] as const)]) }
}
