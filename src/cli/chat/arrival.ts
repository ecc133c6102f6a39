import { beginsTurn, textOf } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import type { Conversation } from '../conversation/conversation.ts'
import { howToFinishInChat, pendingUndo } from '../history/advice.ts'
import { historyOf } from '../history/turns.ts'
import { isNotice } from '../render/prompts.ts'
import { BREAKER_IS_OPEN, printRecap, readForRecap } from '../render/recap.ts'
import { fileName } from '../render/words.ts'
import { clean, style, type Terminal } from '../terminal/index.ts'

/** Shows the end of a session that the chat goes on with, and whatever was left unfinished in it. */
export async function showArrival(
  { screen: output, draft }: Terminal,
  conversation: Conversation,
  session: Session,
): Promise<void> {
  const warn = (text: string): void => output.print(style('yellow', text))
  const { info, waiting, permissions } = await session.state()
  // Only a pending undo needs the whole conversation.
  const history = info.revert && (await historyOf(session))
  const messages = history?.conversation.kept ?? (await readForRecap(session))
  output.printClipped([style('dim', `Continuing ${clean(session.id)}`)])
  printRecap(output, messages)
  for (const message of messages) if (beginsTurn(message) && !isNotice(message)) draft.history.add(textOf(message))
  if (history) warn(`${pendingUndo(history.undone.length)} /redo takes it back; a prompt makes it final.`)
  if (info.unfinishedUndo)
    warn(`${fileName(info.unfinishedUndo.message)}\n${howToFinishInChat(session.id, info.unfinishedUndo)}`)
  if (permissions.breakerOpen) warn(`${BREAKER_IS_OPEN} /mode MODE closes it.`)
  if (waiting.some(({ state }) => !conversation.parked || state === 'unsent'))
    warn('What was left unsent is back in the input.')
  if (waiting.length > 0) await conversation.reclaim(waiting)
  output.gap()
}
