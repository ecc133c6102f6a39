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
import type { Marks } from './marks.ts'
import { type Piece, Reel } from './reel.ts'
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
  const [reel, encoder] = [new Reel(), new Encoder()]
  return translate(run, (event) => reel.push(event).flatMap((piece) => encoder.encode(piece)))
}

class Encoder {
  #prefix: string | undefined
  readonly #outputs = new Map<string, string>()
  readonly #questions = new Map<string, object>()
  /** The calls that the provider ran, which are shown before their reply is safe. */
  #providerCalls: ToolPart[] = []

  encode(piece: Piece): UIMessageChunk[] {
    switch (piece.type) {
      case 'run-start':
        return [{ type: 'start', messageId: piece.runId }]
      case 'step-start':
        this.#prefix = piece.part.prefix
        this.#providerCalls = []
        return [{ type: 'start-step' }]
      case 'block-start':
      case 'block-delta':
      case 'block-end': {
        const { id, kind, state, providerMetadata: own } = piece.block
        const providerMetadata = this.#marked(own, state)
        if (piece.type === 'block-start') return [{ type: `${kind}-start`, id, providerMetadata }]
        if (piece.type !== 'block-delta') return [{ type: `${kind}-end`, id, providerMetadata }]
        // Marks go out as they change, since a client that stops never sees the block's end.
        const changed = piece.text === '' || piece.resumed
        return [{ type: `${kind}-delta`, id, delta: piece.text, ...(changed && { providerMetadata }) }]
      }
      case 'part':
        if (piece.part.type === 'file') return [this.#file(piece.part)]
        if (piece.part.type !== 'tool' || !piece.part.providerResult) return []
        this.#providerCalls.push(piece.part)
        return this.#providerCall(piece.part, 'whole')
      case 'retry': {
        const { attempt, delayMs, message } = piece
        const withdrawn = this.#providerCalls.splice(0).flatMap((call) => this.#providerCall(call, 'discarded'))
        return [...withdrawn, { type: 'data-retry', data: { attempt, delayMs, message }, transient: true }]
      }
      case 'tool-call':
        return [this.#call(piece, 'whole')]
      case 'tool-update':
        return piece.subAgent ? [] : [this.#progress(piece)]
      case 'tool-end':
        this.#outputs.delete(piece.callId)
        return [resultOf(piece)]
      case 'permission-asked':
      case 'permission-replied': {
        const { type: _, runId: __, ...fields } = piece
        const data = { ...this.#questions.get(piece.requestId), ...fields }
        this.#questions.set(piece.requestId, data)
        return [{ type: 'data-permission', id: piece.requestId, data }]
      }
      case 'step-finish':
        return [{ type: 'finish-step' }]
      case 'finish':
        return endOf(piece)
      default:
        return []
    }
  }

  #marked(own: ProviderMetadata | undefined, state: Marks['state']): ProviderMetadata {
    return { ...own, belay: { prefix: this.#prefix, state } satisfies Marks }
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

function endOf({ status, cause, error, usage }: EventOf<'finish'>): UIMessageChunk[] {
  const metadata = { type: 'message-metadata', messageMetadata: { status, cause, usage } } as const
  if (error) return [metadata, { type: 'error', errorText: error.message }]
  if (cause) return [metadata, { type: 'abort', reason: cause.reason }]
  return [metadata, { type: 'finish', finishReason: status === 'completed' ? 'stop' : 'tool-calls' }]
}
