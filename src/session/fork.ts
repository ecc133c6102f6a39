import { foldEvent, indexOfMessage, type Message } from '../messages/index.ts'
import { closeSteps } from '../record/index.ts'

/** What a fork begins with: the messages before a prompt, or up to and including a reply. */
export function forkedMessages(all: readonly Message[], messageId: string | undefined): Message[] {
  const index = messageId === undefined ? all.length : indexOfMessage(all, messageId)
  const messages = all.slice(0, all[index]?.role === 'user' ? index : index + 1)
  // The step that is running stays with the original.
  const cut = { runId: '', reason: 'the conversation was forked while it ran', hasStarted: () => true }
  for (const body of closeSteps(messages, cut)) foldEvent(messages, { ...body, runId: cut.runId })
  return messages
}
