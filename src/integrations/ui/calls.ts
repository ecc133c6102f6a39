import type { UIMessageChunk } from 'ai'
import {
  type CallAnswer,
  contentText,
  type EventOf,
  type Json,
  type Message,
  mayHaveRun,
  type ProviderMetadata,
  type RunEvent,
  type ToolPart,
} from '../../messages/index.ts'
import { contentOf } from './history.ts'
import type { Marks } from './marks.ts'
import type { ResponseOptions } from './response.ts'
import { HELD, openCalls, type ShownCall, shownCalls } from './shown-calls.ts'

export interface CallOptions extends Pick<ResponseOptions, 'toolOutput'> {
  /** For a reply that goes on in a message which the browser has: its steps from before, and the answers that were given. */
  earlier?: readonly Message[]
  answers?: Record<string, CallAnswer>
}

type Marker = (own: ProviderMetadata | undefined, state: Marks['state']) => ProviderMetadata

/** Each update repeats a running call's output, so only its end is sent. */
const LIVE_OUTPUT_CHARS = 4_000

const NESTED = { belay: { subAgent: true } satisfies Marks }

/**
 * The chunks that move `useChat`'s tool parts from state to state. It calls `onToolCall` at `tool-input-available`, so a
 * client tool gets that chunk only once the turn waits for its result.
 */
export class CallChunks {
  readonly #options: CallOptions
  readonly #marked: Marker
  readonly #earlier: Map<string, ToolPart>
  /** The calls whose arguments are streaming, with how much of those has been sent. */
  readonly #drafts = new Map<string, { name: string; length: number }>()
  /** The calls that were made in this reply, sub-agents' included. */
  readonly #made = new Set<string>()
  readonly #newRequests = new Set<string>()
  readonly #outputs = new Map<string, string>()
  readonly #refused: string[] = []
  /** The calls that the provider ran, which are shown while their reply can still be retried. */
  #providerCalls: ToolPart[] = []

  constructor(options: CallOptions, marked: Marker) {
    this.#options = options
    this.#marked = marked
    this.#earlier = new Map(shownCalls(options.earlier).map(({ id, call }) => [id, call]))
  }

  encode(event: Extract<RunEvent, { partId: string }>): UIMessageChunk[] {
    switch (event.type) {
      case 'tool-input-delta':
        return this.#draft(event)
      case 'tool-call': {
        const providerMetadata = this.#marked(event.providerMetadata, 'whole')
        this.#drafts.delete(event.callId)
        this.#made.add(event.callId)
        return event.onClient
          ? quietly(event.callId, event, providerMetadata)
          : [available(event.callId, event, providerMetadata)]
      }
      case 'tool-waiting':
        this.#newRequests.add(event.requestId)
        return []
      case 'tool-start':
        return this.#released(event.callId)
      case 'tool-update':
        return event.subAgent ? this.#nested(event.progress) : [this.#progress(event)]
      case 'tool-end':
        this.#outputs.delete(event.callId)
        return this.#result(event.callId, event)
      default:
        return []
    }
  }

  providerCall(call: ToolPart): UIMessageChunk[] {
    this.#drafts.delete(call.callId)
    this.#providerCalls.push(call)
    return this.#providerCall(call, 'whole')
  }

  /** Marks all that a retry takes back. */
  discard(): UIMessageChunk[] {
    return [...this.#providerCalls.flatMap((call) => this.#providerCall(call, 'discarded')), ...this.endReply()]
  }

  /** Ends the calls whose arguments never became whole. As the provider's, they count for no `sendAutomaticallyWhen`. */
  endReply(): UIMessageChunk[] {
    const drafts = [...this.#drafts]
    this.#drafts.clear()
    this.#providerCalls = []
    return drafts.flatMap(([toolCallId, { name: toolName }]): UIMessageChunk[] => [
      {
        type: 'tool-input-start',
        toolCallId,
        toolName,
        providerExecuted: true,
        providerMetadata: this.#marked(undefined, 'discarded'),
      },
      { type: 'tool-output-error', toolCallId, errorText: 'The reply ended before this call was whole. It never ran.' },
    ])
  }

  /** Call this once a step no longer waits. Any sooner, `output-denied` would keep a sibling's result from being sent. */
  endStep(): UIMessageChunk[] {
    return this.#refused.splice(0).flatMap((toolCallId): UIMessageChunk[] => {
      const call = this.#earlier.get(toolCallId)
      // Showing the call anew drops its error text, which `validateUIMessages` would refuse in this state.
      return call ? [...quietly(toolCallId, call), { type: 'tool-output-denied', toolCallId }] : []
    })
  }

  /** Puts the questions of a waiting step. From here on, each of its open calls has a part, at any depth. */
  ask(step: Message): UIMessageChunk[] {
    return openCalls(step).flatMap((shown) => this.#ask(shown))
  }

  /** Ends the calls of a waiting step that cannot be answered. */
  giveUp(step: Message, errorText: string): UIMessageChunk[] {
    return openCalls(step).flatMap(({ id: toolCallId, call, isNested }): UIMessageChunk[] => {
      const providerMetadata = { belay: { status: call.status === 'running' ? 'aborted' : 'skipped' } }
      return isNested ? [] : [{ type: 'tool-output-error', toolCallId, errorText, providerMetadata }]
    })
  }

  #ask({ id: toolCallId, call, isNested }: ShownCall): UIMessageChunk[] {
    const { status, name, approval, resultRequest } = call
    const marks = isNested ? NESTED : undefined
    if (status === 'pending' && resultRequest) {
      const args = approval?.args ?? call.args
      return this.#newRequests.has(resultRequest) ? [available(toolCallId, { name, args }, marks)] : []
    }
    const part = isNested || !this.#made.has(toolCallId) ? quietly(toolCallId, call, marks) : []
    if (status === 'pending' && approval && !approval.reply)
      return [...part, { type: 'tool-approval-request', toolCallId, approvalId: approval.requestId }]
    // The AI SDK's predicates send the answers only once every other call has an output or an error.
    const providerMetadata = { belay: { status: 'pending' } }
    return [...part, { type: 'tool-output-error', toolCallId, errorText: HELD, providerMetadata }]
  }

  #draft({ callId: toolCallId, name, offset, text }: EventOf<'tool-input-delta'>): UIMessageChunk[] {
    const known = this.#drafts.get(toolCallId)
    const sent = known?.length ?? 0
    this.#drafts.set(toolCallId, { name, length: Math.max(sent, offset + text.length) })
    const delta = {
      type: 'tool-input-delta',
      toolCallId,
      inputTextDelta: text.slice(Math.max(0, sent - offset)),
    } as const
    return known ? [delta] : [{ type: 'tool-input-start', toolCallId, toolName: name }, delta]
  }

  /** Takes away the error of a call that was held, as it begins. */
  #released(id: string): UIMessageChunk[] {
    const call = this.#earlier.get(id)
    if (!call || call.onClient || this.#made.has(id)) return []
    return call.approval && !call.approval.reply ? [] : quietly(id, call)
  }

  /** Of a sub-agent's events, only the end of a call that has waited is shown. */
  #nested(event: RunEvent): UIMessageChunk[] {
    if (event.type === 'tool-update' && event.subAgent) return this.#nested(event.progress)
    if (event.type === 'tool-call') this.#made.add(event.partId)
    if (event.type === 'tool-waiting') this.#newRequests.add(event.requestId)
    return event.type === 'tool-end' && !this.#made.has(event.partId) ? this.#result(event.partId, event) : []
  }

  #providerCall(call: ToolPart, state: Marks['state']): UIMessageChunk[] {
    const { callId: toolCallId, details: output, status, providerResult } = call
    const belay = { status, ...(status !== 'succeeded' && { details: output as Json }) }
    const providerMetadata = { ...providerResult?.providerMetadata, belay }
    return [
      { ...available(toolCallId, call, this.#marked(call.providerMetadata, state)), providerExecuted: true },
      status === 'succeeded'
        ? { type: 'tool-output-available', toolCallId, output, providerMetadata }
        : { type: 'tool-output-error', toolCallId, errorText: JSON.stringify(output ?? null), providerMetadata },
    ]
  }

  #progress({ callId, progress }: EventOf<'tool-update'>): UIMessageChunk {
    const chunk = { type: 'tool-output-available', toolCallId: callId, preliminary: true } as const
    if (typeof progress !== 'string') return { ...chunk, output: progress ?? null }
    const output = ((this.#outputs.get(callId) ?? '') + progress).slice(-LIVE_OUTPUT_CHARS)
    this.#outputs.set(callId, output)
    return { ...chunk, output }
  }

  #result(toolCallId: string, { status, content, details, terminate }: EventOf<'tool-end'>): UIMessageChunk[] {
    const earlier = this.#earlier.get(toolCallId)
    const end = { status, ...(terminate && { terminate }) }
    const belay = { ...end, details: details as Json }
    if (status !== 'succeeded') {
      const errorText = contentText(content)
      if (mayHaveRun({ status }) || !this.#wasRefused(toolCallId))
        return [{ type: 'tool-output-error', toolCallId, errorText, providerMetadata: { belay } }]
      // The state `output-denied` has no place for a text, so the marks keep what the model read.
      this.#refused.push(toolCallId)
      const providerMetadata = { belay: { ...belay, content: errorText } }
      return [{ type: 'tool-output-error', toolCallId, errorText, providerMetadata }]
    }
    // A client gets back the output that it gave.
    if (details === undefined || !(this.#options.toolOutput === 'details' || earlier?.onClient))
      return [{ type: 'tool-output-available', toolCallId, output: content, providerMetadata: { belay } }]
    const marks = { ...end, ...(contentOf(details) !== content && { content: content as Json }) }
    return [{ type: 'tool-output-available', toolCallId, output: details, providerMetadata: { belay: marks } }]
  }

  #wasRefused(id: string): boolean {
    const approval = this.#made.has(id) ? undefined : this.#earlier.get(id)?.approval
    const answer = approval && (this.#options.answers?.[approval.requestId] ?? approval)
    return answer !== undefined && 'reply' in answer && answer.reply === 'deny'
  }
}

type Named = Pick<ToolPart, 'name' | 'args'>

function available(
  toolCallId: string,
  { name, args }: Named,
  providerMetadata: ProviderMetadata | undefined,
): Extract<UIMessageChunk, { type: 'tool-input-available' }> {
  return { type: 'tool-input-available', toolCallId, toolName: name, input: args, providerMetadata }
}

/** Shows a call with all of its arguments, and does not set off `onToolCall`. */
function quietly(toolCallId: string, { name, args }: Named, providerMetadata?: ProviderMetadata): UIMessageChunk[] {
  return [
    { type: 'tool-input-start', toolCallId, toolName: name, providerMetadata },
    { type: 'tool-input-delta', toolCallId, inputTextDelta: JSON.stringify(args) },
  ]
}
