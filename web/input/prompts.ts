// Which prompts the dock lists, and which it offers to send again.
import { beginsTurn, type Message, type PromptInput, type RevertMark } from '../belay.ts'
import type { Live } from '../state/live.ts'
import { type Attached, joinPrompt, splitPrompt } from './attachments.ts'
import type { OutgoingPrompt } from './outbox.ts'

/** A prompt that is not in the conversation yet. */
export interface ListedPrompt {
  id: string
  input: PromptInput
  state: 'sending' | 'stopping' | 'queued' | 'unsent'
  /** Present if it waits in the session, and not only in this tab. */
  runId?: string
  refusal?: string
}

/** Those that wait in the session, and then those that this tab has yet to deliver. */
export function listPrompts({ waiting = [], messages }: Live, outgoing: OutgoingPrompt[]): ListedPrompt[] {
  const inSession = waiting
    .filter(({ id }) => !outgoing.some((prompt) => prompt.id === id))
    .map(
      ({ id, input, state, runId }): ListedPrompt => ({
        id,
        input,
        runId,
        state: state === 'unsent' ? state : 'queued',
      }),
    )
  const inTab = outgoing.map(({ id, input, state, refusal, earlierRunId }): ListedPrompt => {
    return { id, input, refusal, runId: earlierRunId, state: state === 'accepted' ? 'sending' : state }
  })
  return [...inSession, ...inTab].filter(({ id }) => !messages.some((message) => message.id === id))
}

/** The prompt of the latest turn, if that turn failed and is not undone. */
export function failedPrompt({ messages, info }: Live): PromptInput | undefined {
  const head = messages.findLast(beginsTurn)
  return head?.outcome?.status === 'failed' && !info?.revert ? inputOf(head) : undefined
}

/** The prompt from which the conversation is undone. */
export function undonePrompt(messages: Message[], mark: RevertMark | undefined): PromptInput | undefined {
  const message = mark && !mark.partId && mark.only !== 'files' && messages.find(({ id }) => id === mark.messageId)
  return message && message.role === 'user' ? inputOf(message) : undefined
}

function inputOf({ parts }: Message): PromptInput | undefined {
  const given = parts.flatMap((part): Attached[] => {
    if (part.type === 'text') return part.synthetic ? [] : [{ type: 'text', text: part.text }]
    return part.type === 'file'
      ? [{ type: 'file', mediaType: part.mediaType, data: part.data, filename: part.filename }]
      : []
  })
  const { text, files } = splitPrompt(given)
  return given.length > 0 ? joinPrompt(text, files) : undefined
}
