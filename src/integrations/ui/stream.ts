import type { UIMessageChunk } from 'ai'
import type { Run } from '../../agent/index.ts'
import {
  contentText,
  type EventOf,
  type FilePart,
  type Json,
  type ProviderMetadata,
  type ToolPart,
} from '../../messages/index.ts'
import { type AppendOnlyEvent, AppendOnlyStream } from './append-only.ts'
import type { Marks } from './marks.ts'
import { type ResponseOptions, sseResponse } from './response.ts'
import { translate } from './translate.ts'

export const UI_STREAM_HEADERS = { 'x-vercel-ai-ui-message-stream': 'v1' }

/** Each update repeats a running call's output, so only its end is sent. */
const LIVE_OUTPUT_CHARS = 4_000

/**
 * A run as the answer to the AI SDK's `useChat`. Its Stop hangs up, which forces the run to stop.
 *
 * @example
 * const { messages } = await request.json()
 * return toUIMessageStreamResponse(agent.run(undefined, { history: fromUIMessages(messages) }))
 */
export function toUIMessageStreamResponse(run: Run, options: ResponseOptions = {}): Response {
  const headers = [...new Headers(options.headers), ...Object.entries(UI_STREAM_HEADERS)]
  return sseResponse(run, uiChunks(run), { ...options, headers }, '[DONE]')
}

/** The chunks of one assistant message. Untyped, so that users need not have `ai` installed. */
export function uiChunks(run: Run): AsyncIterableIterator<object> {
  const [stream, encoder] = [new AppendOnlyStream(), new Encoder()]
  return translate(run, (event) => stream.push(event).flatMap((rewritten) => encoder.encode(rewritten)))
}

class Encoder {
  #step: Pick<Marks, 'prefix' | 'plainer'> = {}
  readonly #outputs = new Map<string, string>()
  readonly #questions = new Map<string, object>()
  /** The calls that the provider ran, which are shown while their reply can still be retried. */
  #providerCalls: ToolPart[] = []

  encode(event: AppendOnlyEvent): UIMessageChunk[] {
    switch (event.type) {
      case 'run-start':
        return [{ type: 'start', messageId: event.runId }]
      case 'step-start':
        this.#step = { prefix: event.part.prefix }
        this.#providerCalls = []
        return [{ type: 'start-step' }]
      case 'block-start':
      case 'block-delta':
      case 'block-end': {
        const { id, kind, state, providerMetadata: own } = event.block
        const providerMetadata = this.#marked(own, state)
        if (event.type === 'block-start') return [{ type: `${kind}-start`, id, providerMetadata }]
        if (event.type !== 'block-delta') return [{ type: `${kind}-end`, id, providerMetadata }]
        // Marks go out as they change, since a client that stops never sees the block's end.
        const changed = event.text === '' || event.resumed
        return [{ type: `${kind}-delta`, id, delta: event.text, ...(changed && { providerMetadata }) }]
      }
      case 'part':
        // A fallback model changes the step's prefix.
        if (event.part.type === 'step-start') this.#step = { prefix: event.part.prefix, plainer: event.part.plainer }
        if (event.part.type === 'file') return [this.#file(event.part)]
        if (event.part.type !== 'tool' || !event.part.providerResult) return []
        this.#providerCalls.push(event.part)
        return this.#providerCall(event.part, 'whole')
      case 'retry': {
        const { attempt, delayMs, message } = event
        const withdrawn = this.#providerCalls.splice(0).flatMap((call) => this.#providerCall(call, 'discarded'))
        return [...withdrawn, { type: 'data-retry', data: { attempt, delayMs, message }, transient: true }]
      }
      case 'notice':
        return [{ type: 'data-notice', data: { code: event.code, message: event.message } }]
      case 'tool-call':
        return [this.#call(event, 'whole')]
      case 'tool-update':
        return event.subAgent ? [] : [this.#progress(event)]
      case 'tool-end':
        this.#outputs.delete(event.callId)
        return [resultOf(event)]
      case 'permission-asked':
      case 'permission-replied': {
        const { type: _, runId: __, ...fields } = event
        const data = { ...this.#questions.get(event.requestId), ...fields }
        this.#questions.set(event.requestId, data)
        return [{ type: 'data-permission', id: event.requestId, data }]
      }
      case 'step-finish':
        return [{ type: 'finish-step' }]
      case 'finish':
        return endOf(event)
      default:
        return []
    }
  }

  #marked(own: ProviderMetadata | undefined, state: Marks['state']): ProviderMetadata {
    const { prefix, plainer } = this.#step
    return { ...own, belay: { prefix, state, ...(plainer && { plainer: { ...plainer } }) } satisfies Marks }
  }

  #file({ mediaType, data, providerMetadata }: FilePart): UIMessageChunk {
    const url = /^https?:\/\//i.test(data) ? data : `data:${mediaType};base64,${data}`
    return { type: 'file', mediaType, url, providerMetadata: this.#marked(providerMetadata, 'whole') }
  }

  #call(call: ToolPart | EventOf<'tool-call'>, state: Marks['state']): UIMessageChunk {
    return {
      type: 'tool-input-available',
      toolCallId: call.callId,
      toolName: call.name,
      input: call.args,
      providerMetadata: this.#marked(call.providerMetadata, state),
      ...('providerResult' in call && { providerExecuted: true }),
    }
  }

  #providerCall(call: ToolPart, state: Marks['state']): UIMessageChunk[] {
    const { callId: toolCallId, details: output, status, providerResult } = call
    const providerMetadata = { ...providerResult?.providerMetadata, belay: { status } }
    return [this.#call(call, state), { type: 'tool-output-available', toolCallId, output, providerMetadata }]
  }

  #progress({ callId, progress }: EventOf<'tool-update'>): UIMessageChunk {
    const chunk = { type: 'tool-output-available', toolCallId: callId, preliminary: true } as const
    if (typeof progress !== 'string') return { ...chunk, output: progress ?? null }
    const output = ((this.#outputs.get(callId) ?? '') + progress).slice(-LIVE_OUTPUT_CHARS)
    this.#outputs.set(callId, output)
    return { ...chunk, output }
  }
}

function resultOf({ callId: toolCallId, status, content, details }: EventOf<'tool-end'>): UIMessageChunk {
  const providerMetadata = { belay: { status, details: details as Json } }
  return status === 'succeeded'
    ? { type: 'tool-output-available', toolCallId, output: content, providerMetadata }
    : { type: 'tool-output-error', toolCallId, errorText: contentText(content), providerMetadata }
}

function endOf({ status, cause, error, usage, finishReason }: EventOf<'finish'>): UIMessageChunk[] {
  const metadata = { type: 'message-metadata', messageMetadata: { status, cause, usage } } as const
  if (error) return [metadata, { type: 'error', errorText: error.message }]
  if (cause && cause.source !== 'stop-when') return [metadata, { type: 'abort', reason: cause.reason }]
  if (finishReason === 'length' || finishReason === 'content-filter')
    return [metadata, { type: 'finish', finishReason }]
  return [metadata, { type: 'finish', finishReason: status === 'completed' ? 'stop' : 'tool-calls' }]
}
