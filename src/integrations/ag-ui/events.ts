import type { Message as AgUiMessage, Event, Interrupt } from '@ag-ui/core'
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
  type WaitingCall,
  waitingCalls,
} from '../../messages/index.ts'
import { type Reply, translate } from '../ui/index.ts'
import type { AgUiInput } from './input.ts'

/** An AG-UI event with strings in place of the package's enum, so that only the package's types are needed. */
type AgUiEvent<E = Event> = E extends { type: infer T extends string } ? Omit<E, 'type'> & { type: `${T}` } : never

/** A run as the AG-UI events that answer `input`. */
export function agUiEvents(reply: Reply, input: AgUiInput): AsyncIterableIterator<object> {
  const encoder = new Encoder(input)
  return translate(reply, (event) =>
    event.type === 'finish' && event.status === 'waiting'
      ? reply.result.then(({ messages }) => encoder.encode(event, waitingCalls(messages)))
      : encoder.encode(event),
  )
}

class Encoder {
  readonly #input: AgUiInput
  readonly #messages: Message[] = []
  /** The ids of reasoning that a retry discarded. */
  readonly #withdrawn: string[] = []
  /** The arguments so far of the calls that are not yet whole. */
  readonly #drafts = new Map<string, string>()
  /** The results of calls from before this run, which the client has in its own messages. */
  readonly #lateResults: AgUiMessage[] = []
  /** The client shows arguments that are not those of any call. */
  #isStale = false
  #open: { kind: 'text' | 'reasoning'; messageId: string } | undefined

  constructor(input: AgUiInput) {
    this.#input = input
  }

  encode(event: RunEvent, waiting: WaitingCall[] = []): AgUiEvent[] {
    if (event.type === 'retry') {
      const thoughts = this.#messages.slice(-1).flatMap((message) => partsOf(message, 'reasoning'))
      this.#withdrawn.push(...thoughts.map(({ id }) => id))
    }
    const changed = foldEvent(this.#messages, event)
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
      case 'tool-input-delta':
        return this.#addArguments(event, event.text)
      case 'tool-call': {
        const { callId: toolCallId, args } = event
        const streamed = this.#drafts.get(toolCallId)
        const whole = streamed === undefined ? this.#addArguments(event, JSON.stringify(args)) : []
        this.#drafts.delete(toolCallId)
        if (streamed !== undefined && !isJsonOf(streamed, args)) this.#isStale = true
        return [...whole, { type: 'TOOL_CALL_END', toolCallId }]
      }
      case 'tool-end': {
        const { partId: messageId, callId: toolCallId, content } = event
        const result = { messageId, toolCallId, content: contentText(content), metadata: { status: event.status } }
        if (!changed) this.#lateResults.push(resultOf({ ...event, id: messageId }))
        return [...this.#leave(), { type: 'TOOL_CALL_RESULT', role: 'tool', ...result }]
      }
      case 'tool-update':
        return event.subAgent ? [] : [custom(event)]
      case 'notice':
      case 'permission-asked':
      case 'permission-replied':
        return [custom(event)]
      case 'retry':
        this.#isStale ||= event.discarded.length > 0
        return [...this.#endReply(), custom(event)]
      case 'step-finish':
        return this.#endReply()
      case 'finish':
        return [...this.#endReply(), this.#end(event, waiting)]
      default:
        return []
    }
  }

  #addArguments(
    { callId: toolCallId, name, messageId }: EventOf<'tool-call' | 'tool-input-delta'>,
    delta: string,
  ): AgUiEvent[] {
    const known = this.#drafts.get(toolCallId)
    this.#drafts.set(toolCallId, (known ?? '') + delta)
    const args = { type: 'TOOL_CALL_ARGS', toolCallId, delta } as const
    if (known !== undefined) return [args]
    return [
      ...this.#leave(),
      { type: 'TOOL_CALL_START', toolCallId, toolCallName: name, parentMessageId: messageId },
      args,
    ]
  }

  /** Ends all that is open, and takes back the calls that never became whole. */
  #endReply(): AgUiEvent[] {
    const ends = [...this.#drafts.keys()].map((toolCallId): AgUiEvent => ({ type: 'TOOL_CALL_END', toolCallId }))
    const isStale = this.#isStale || ends.length > 0
    this.#drafts.clear()
    this.#isStale = false
    return [...this.#leave(), ...ends, ...(isStale ? [this.#snapshot()] : [])]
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
    return {
      type: 'MESSAGES_SNAPSHOT',
      messages: [...(this.#input.messages as AgUiMessage[]), ...this.#lateResults, ...own, ...emptied],
    }
  }

  #end({ status, cause, error, usage }: EventOf<'finish'>, waiting: WaitingCall[]): AgUiEvent {
    if (error) return { type: 'RUN_ERROR', ...error }
    const { threadId, runId } = this.#input
    const end = { type: 'RUN_FINISHED', threadId, runId } as const
    // Only a success has a result.
    if (cause && cause.source !== 'stop-when')
      return { ...end, outcome: { type: 'cancelled' }, metadata: { status, cause, usage } }
    const interrupts = waiting.map(interruptOf)
    if (interrupts.length > 0)
      return { ...end, outcome: { type: 'interrupt', interrupts }, metadata: { status, usage } }
    return { ...end, outcome: { type: 'success' }, result: { status, usage, ...(cause && { cause }) } }
  }
}

function interruptOf({ requestId: id, callId: toolCallId, name, args, waitsFor }: WaitingCall): Interrupt {
  const message = `The call of ${name} waits for ${waitsFor === 'result' ? 'its result' : 'an approval'}.`
  return { id, reason: 'tool_call', toolCallId, message, metadata: { waitsFor, name, args } }
}

function isJsonOf(text: string, value: unknown): boolean {
  try {
    return JSON.stringify(JSON.parse(text)) === JSON.stringify(value)
  } catch {
    return false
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

function resultOf({
  id,
  callId,
  content,
  status,
}: Pick<ToolPart, 'id' | 'callId' | 'content' | 'status'>): AgUiMessage {
  return { id, role: 'tool', toolCallId: callId, content: contentText(content), metadata: { status } }
}
