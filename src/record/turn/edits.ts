import type { Cause, Message, RunEvent } from '../../messages/index.ts'
import { compactionOf, strongerStop, textOf } from '../../messages/index.ts'
import type { Edit } from '../lease.ts'
import { newTurn, withoutWaiting, withTurn, withUnsent } from '../records.ts'

const TITLE_LENGTH = 80

/** How an event changes the session's record, if it does. `cause` is that of the run's stop. */
export function editFor(event: RunEvent, cause: Cause = { source: 'user' }): Edit | undefined {
  switch (event.type) {
    case 'run-start':
      return (record) => {
        const title = record.info.title || (event.message ? titleOf(event.message) : '')
        const { parked: _, ...turn } = {
          ...(record.turn ?? newTurn(event.runId, event.messageId)),
          ...(record.turn?.parked && ({ runId: event.runId, status: 'busy' } as const)),
          ...(event.message?.ownContext && ({ ownContext: true } as const)),
        }
        return {
          ...withoutWaiting(record, event.messageId),
          turn,
          info: { ...record.info, title, updatedAt: Date.now() },
        }
      }
    case 'message':
      return compactionOf(event.message) && ((record) => ({ ...record, lastSummary: event.message.id }))
    case 'step-finish':
      return (record) => withTurn(record, () => ({ started: [] }))
    case 'permission-asked': {
      const { type: _, runId: __, ...question } = event
      return (record) =>
        withTurn(record, ({ questions }) =>
          questions.some(({ requestId }) => requestId === event.requestId)
            ? {}
            : { questions: [...questions, question] },
        )
    }
    case 'permission-replied':
      return (record) =>
        withTurn(record, ({ questions }) => ({
          questions: questions.filter(({ requestId, durable }) => durable || requestId !== event.requestId),
        }))
    case 'stopping':
      // Prompts that come after the first stop were sent by someone who knew of it, so they still run.
      return (record) =>
        withTurn(record.turn?.stop ? record : withUnsent(record), ({ stop }) => ({
          stop: { mode: strongerStop(event.mode, stop?.mode), cause: stop?.cause ?? cause },
        }))
    case 'finish':
      return ({ turn: _, ...record }) => ({ ...record, info: { ...record.info, updatedAt: Date.now() } })
    default:
      return undefined
  }
}

/** The title that a session takes from its first prompt. */
export function titleOf(prompt: Message): string {
  const start = textOf(prompt)
    .trimStart()
    .slice(0, 4 * TITLE_LENGTH)
  return [...start.replace(/\s+/g, ' ').trim()].slice(0, TITLE_LENGTH).join('')
}
