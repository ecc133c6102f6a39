import type { Message as AgUiMessage, Event } from '@ag-ui/core'
import type { Run } from '../../agent/index.ts'
import {
  contentText,
  type EventOf,
  foldEvent,
  isOpen,
  type Message,
  partsOf,
  type RunEvent,
  type ToolPart,
  textOf,
} from '../../messages/index.ts'
import { translate } from '../ui/index.ts'
import type { AgUiInput } from './input.ts'

/** An AG-UI event with strings in place of the package's enum, so that only the package's types are needed. */
type AgUiEvent<E = Event> = E extends { type: infer T extends string } ? Omit<E, 'type'> & { type: `${T}` } : never

/** A run as the AG-UI events that answer `input`. */
export function agUiEvents(run: Run, input: AgUiInput): AsyncIterableIterator<object> {
  const encoder = new Encoder(input)
  return translate(run, (event) => encoder.encode(event))
}

class Encoder {
  readonly #input: AgUiInput
  readonly #messages: Message[] = []
  /** The ids of reasoning that a retry discarded. */
  readonly #withdrawn: string[] = []
  #open: { kind: 'text' | 'reasoning'; messageId: string } | undefined

  constructor(input: AgUiInput) {
    this.#input = input
  }

  encode(event: RunEvent): AgUiEvent[] {
    if (event.type === 'retry') {
      const thoughts = this.#messages.slice(-1).flatMap((message) => partsOf(message, 'reasoning'))
      this.#withdrawn.push(...thoughts.map(({ id }) => id))
    }
    foldEvent(this.#messages, event)
    switch (event.type) {
      case 'run-start':
        return [{ type: 'RUN_STARTED', threadId: this.#input.threadId, runId: this.#input.runId }]
      case 'text-delta': {
        const { messageId, text: delta } = event
        return [...this.#enter('text', messageId), { type: 'TEXT_MESSAGE_CONTENT', messageId, delta }]
      }
      case 'reasoning-delta': {
        const { partId: messageId, text: delta } = event
        return [...this.#enter('reasoning', messageId), { type: 'REASONING_MESSAGE_CONTENT', messageId, delta }]
      }
      case 'tool-call': {
        const { callId: toolCallId, name: toolCallName, messageId: parentMessageId, args } = event
        return [
          ...this.#leave(),
          { type: 'TOOL_CALL_START', toolCallId, toolCallName, parentMessageId },
          { type: 'TOOL_CALL_ARGS', toolCallId, delta: JSON.stringify(args) },
          { type: 'TOOL_CALL_END', toolCallId },
        ]
      }
      case 'tool-end': {
        const { partId: messageId, callId: toolCallId, content } = event
        const result = { messageId, toolCallId, content: contentText(content), metadata: { status: event.status } }
        return [...this.#leave(), { type: 'TOOL_CALL_RESULT', role: 'tool', ...result }]
      }
      case 'tool-update':
        return event.subAgent ? [] : [custom(event)]
      case 'notice':
      case 'permission-asked':
      case 'permission-replied':
        return [custom(event)]
      case 'retry':
        return [...this.#leave(), ...(event.discarded.length > 0 ? [this.#snapshot()] : []), custom(event)]
      case 'step-finish':
        return this.#leave()
      case 'finish':
        return [...this.#leave(), this.#end(event)]
      default:
        return []
    }
  }

  #enter(kind: 'text' | 'reasoning', messageId: string): AgUiEvent[] {
    if (this.#open?.messageId === messageId) return []
    const ends = this.#leave()
    this.#open = { kind, messageId }
    if (kind === 'text') return [...ends, { type: 'TEXT_MESSAGE_START', messageId, role: 'assistant' }]
    return [...ends, { type: 'REASONING_START', messageId }, { type: 'REASONING_MESSAGE_START', messageId, role: kind }]
  }

  #leave(): AgUiEvent[] {
    if (!this.#open) return []
    const { kind, messageId } = this.#open
    this.#open = undefined
    if (kind === 'text') return [{ type: 'TEXT_MESSAGE_END', messageId }]
    return [
      { type: 'REASONING_MESSAGE_END', messageId },
      { type: 'REASONING_END', messageId },
    ]
  }

  /** Takes back what a retry discarded. A client keeps reasoning that a snapshot leaves out, so that is emptied. */
  #snapshot(): AgUiEvent {
    const own = this.#messages.filter(({ role }) => role === 'assistant').flatMap(toAgUi)
    const emptied = this.#withdrawn.map((id): AgUiMessage => ({ id, role: 'reasoning', content: '' }))
    return { type: 'MESSAGES_SNAPSHOT', messages: [...(this.#input.messages as AgUiMessage[]), ...own, ...emptied] }
  }

  #end({ status, cause, error, usage }: EventOf<'finish'>): AgUiEvent {
    if (error) return { type: 'RUN_ERROR', ...error }
    const { threadId, runId } = this.#input
    const end = { type: 'RUN_FINISHED', threadId, runId } as const
    // Only a success has a result.
    if (cause && cause.source !== 'stop-when')
      return { ...end, outcome: { type: 'cancelled' }, metadata: { status, cause, usage } }
    return { ...end, outcome: { type: 'success' }, result: { status, usage, ...(cause && { cause }) } }
  }
}

/** Wraps an event for which the protocol has no equivalent. */
function custom({ type, runId: _, ...value }: RunEvent): AgUiEvent {
  return { type: 'CUSTOM', name: `belay.${type}`, value }
}

/** A step, under the ids that its events gave it. */
function toAgUi(message: Message): AgUiMessage[] {
  const calls = partsOf(message, 'tool').filter((call) => !call.providerResult)
  const content = textOf(message)
  const toolCalls = calls.map(({ callId: id, name, args }) => ({
    id,
    type: 'function' as const,
    function: { name, arguments: JSON.stringify(args) },
  }))
  const thoughts = partsOf(message, 'reasoning').filter(({ text }) => text)
  return [
    ...thoughts.map(({ id, text }): AgUiMessage => ({ id, role: 'reasoning', content: text })),
    ...(content || calls.length > 0 ? [{ id: message.id, role: 'assistant' as const, content, toolCalls }] : []),
    ...calls.filter((call) => !isOpen(call)).map(resultOf),
  ]
}

function resultOf({ id, callId, content, status }: ToolPart): AgUiMessage {
  return { id, role: 'tool', toolCallId: callId, content: contentText(content), metadata: { status } }
}
