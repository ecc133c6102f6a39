import type { StopReason } from '@agentclientprotocol/sdk'
import { callsIn, EARLY_ENDINGS, type Message, messageOf } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'

const FILTERED = EARLY_ENDINGS['content-filter']

/**
 * Settles a turn that a content filter ended. The stop reason `refusal` promises that the prompt and all that follows
 * it are not sent again, and editors remove them from view. So it is given only where the turn was taken back.
 */
export async function settleRefusal(
  session: Session,
  messageId: string,
  messages: readonly Message[],
): Promise<{ stopReason: StopReason; note: string }> {
  const stays = (why: string): { stopReason: StopReason; note: string } => ({
    stopReason: 'end_turn',
    note: `${FILTERED} The turn stays in the conversation, ${why}`,
  })
  const turn = messages.slice(messages.findLastIndex(({ id }) => id === messageId))
  // The model must go on knowing what its calls did.
  if (callsIn(turn).some(({ status }) => status !== 'skipped')) {
    const flag = (await session.info()).workspace ? ' --workspace COMMAND' : ''
    return stays(`since it made calls. To take it back, run: belay undo --session ${session.id}${flag}`)
  }
  try {
    // The next prompt deletes what was undone, so a fork keeps the text.
    const copy = await session.fork()
    await session.revert({ messageId, only: 'conversation' })
    return { stopReason: 'refusal', note: `${FILTERED} The prompt is not sent again. The session ${copy.id} keeps it.` }
  } catch (error) {
    return stays(`since it could not be taken back: ${messageOf(error)}`)
  }
}
