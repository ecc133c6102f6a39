import type { EventOf, RunStatus } from '../../messages/index.ts'
import type { TurnEvent } from '../render/turn.ts'
import type { Conversation } from './conversation.ts'

/** Runs one turn to its end, handing each event to `watch`. To a script, a turn with no answer has failed. */
export async function runTurn(
  conversation: Conversation,
  prompt: string,
  watch: (event: TurnEvent, sessionId: string) => void,
): Promise<RunStatus> {
  // A run's own events do not say what it changed.
  let changes: EventOf<'session.diff'> | undefined
  const noteChanges = (event: TurnEvent): void => {
    if (event.type === 'session.diff') changes = event
  }
  conversation.on('event', noteChanges)
  try {
    const run = await conversation.start(prompt)
    const sessionId = run.sessionId as string
    let answered = true
    for await (const event of run) {
      if (event.type === 'notice' && event.code === 'empty-reply') answered = false
      if (event.type === 'finish' && changes?.messageId === event.messageId) watch(changes, sessionId)
      watch(event, sessionId)
    }
    const { status } = await run.result
    return status === 'completed' && !answered ? 'failed' : status
  } finally {
    conversation.off('event', noteChanges)
  }
}
