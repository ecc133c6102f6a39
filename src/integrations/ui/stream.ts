import type { UIMessageChunk } from 'ai'
import type { Run } from '../../agent/index.ts'
import {
  type AnsweredStep,
  callsIn,
  checkOneOf,
  type EventOf,
  type FilePart,
  type Message,
  type ProviderMetadata,
  type RunEvent,
  type SourcePart,
} from '../../messages/index.ts'
import { type AppendOnlyEvent, AppendOnlyStream } from './append-only.ts'
import { CallChunks, type CallOptions } from './calls.ts'
import type { Marks } from './marks.ts'
import { type ResponseOptions, sseResponse } from './response.ts'
import { checkSecret, NEEDS_SECRET, seal } from './seal.ts'
import { shownCalls } from './shown-calls.ts'
import { translate } from './translate.ts'

export const UI_STREAM_HEADERS = { 'x-vercel-ai-ui-message-stream': 'v1' }

/** A run, or several that together answer one request. */
export interface Reply extends AsyncIterable<RunEvent> {
  readonly result: Promise<{ messages: Message[] }>
}

interface ChunkOptions extends CallOptions, Pick<ResponseOptions, 'secret'> {
  /** No session keeps the turn, so the calls that wait must go to the browser. */
  isStateless?: boolean
  /** The turn had ended before the request came. */
  isOver?: boolean
}

/**
 * A run as the answer to the AI SDK's `useChat`. Its Stop hangs up, which forces the run to stop.
 *
 * @example
 * const { messages } = await request.json()
 * return toUIMessageStreamResponse(agent.run(undefined, { history: fromUIMessages(messages) }))
 */
export function toUIMessageStreamResponse(run: Run, options: ResponseOptions = {}): Response {
  const { secret, toolOutput = 'content' } = options
  checkSecret(secret)
  checkOneOf('toolOutput', toolOutput, ['content', 'details'])
  const last: AnsweredStep | undefined = run.lastOfHistory
  const chunks = uiChunks(run, {
    ...{ secret, toolOutput, isStateless: last !== undefined || run.sessionId === undefined },
    ...(last?.role === 'assistant' && { earlier: [last], answers: last.answers }),
  })
  const headers = [...new Headers(options.headers), ...Object.entries(UI_STREAM_HEADERS)]
  return sseResponse(run, chunks, { ...options, headers }, '[DONE]')
}

/** The chunks of one assistant message. Untyped, so that users need not have `ai` installed. */
export function uiChunks(reply: Reply, options: ChunkOptions = {}): AsyncIterableIterator<object> {
  const [stream, encoder] = [new AppendOnlyStream(), new Encoder(options)]
  const encode = (event: RunEvent): UIMessageChunk[] => stream.push(event).flatMap((piece) => encoder.encode(piece))
  return translate(reply, (event) => {
    if (event.type !== 'finish' || event.status !== 'waiting' || event.error) return encode(event)
    return reply.result.then(({ messages }) => {
      encoder.waitingStep = messages.at(-1)
      return encode(event)
    })
  })
}

class Encoder {
  /** Is set before the `finish` of a run that waits. */
  waitingStep: Message | undefined
  readonly #options: ChunkOptions
  readonly #calls: CallChunks
  readonly #questions = new Map<string, object>()
  #step: Pick<Marks, 'prefix' | 'plainer'> = {}
  #stepHasCalls: boolean

  constructor(options: ChunkOptions) {
    this.#options = options
    this.#stepHasCalls = callsIn(options.earlier?.slice(-1)).length > 0
    this.#calls = new CallChunks(options, (own, state) => this.#marked(own, state))
    for (const { call } of shownCalls(options.earlier))
      if (call.approval) this.#questions.set(call.approval.requestId, { name: call.name, args: call.args })
  }

  encode(event: AppendOnlyEvent): UIMessageChunk[] {
    switch (event.type) {
      case 'run-start':
        if (event.message || !this.#options.earlier) return [{ type: 'start', messageId: event.runId }]
        // With another id, `useChat` would show the message twice. Its sealed calls are spent from here on.
        return [{ type: 'start', messageMetadata: { status: null, cause: null, waiting: null } }]
      case 'step-start':
        this.#step = { prefix: event.part.prefix }
        this.#stepHasCalls = false
        return [...this.#calls.endStep(), { type: 'start-step' }]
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
        if (event.part.type === 'source') return [sourceOf(event.part)]
        return event.part.type === 'tool' && event.part.providerResult ? this.#calls.providerCall(event.part) : []
      case 'retry': {
        const { attempt, delayMs, message } = event
        return [...this.#calls.discard(), { type: 'data-retry', data: { attempt, delayMs, message }, transient: true }]
      }
      case 'notice':
        return [{ type: 'data-notice', data: { code: event.code, message: event.message } }]
      case 'permission-asked':
      case 'permission-replied': {
        const { type: _, runId: __, ...fields } = event
        const data = { ...this.#questions.get(event.requestId), ...fields }
        this.#questions.set(event.requestId, data)
        return [{ type: 'data-permission', id: event.requestId, data }]
      }
      case 'step-finish':
        return [...this.#calls.endReply(), { type: 'finish-step' }]
      case 'finish':
        return [...this.#calls.endReply(), ...this.#end(event)]
      default:
        this.#stepHasCalls ||= event.type === 'tool-call'
        return 'partId' in event ? this.#calls.encode(event) : []
    }
  }

  #end(finish: EventOf<'finish'>): UIMessageChunk[] {
    const { secret, isStateless, isOver } = this.#options
    const step = this.waitingStep
    if (!step) {
      // While the last step has calls with results, the AI SDK's predicates would post the message again. A session
      // then says that the turn is over, but without one, that would undo a stop.
      const mayBeSent = this.#stepHasCalls && (isOver || secret !== undefined)
      const emptyStep: UIMessageChunk[] = mayBeSent ? [{ type: 'start-step' }, { type: 'finish-step' }] : []
      return [...this.#calls.endStep(), ...emptyStep, ...endOf(finish)]
    }
    if (!isStateless) return [...this.#calls.ask(step), ...endOf(finish)]
    if (secret === undefined) {
      const error = { code: 'invalid-option', message: NEEDS_SECRET }
      const ends = this.#calls.giveUp(step, 'The call ended, as the server cannot take an answer for it.')
      return [...ends, ...endOf({ ...finish, status: 'failed', error })]
    }
    const sealed = { type: 'message-metadata', messageMetadata: { waiting: seal(step, secret) } } as const
    return [sealed, ...this.#calls.ask(step), ...endOf(finish)]
  }

  #marked(own: ProviderMetadata | undefined, state: Marks['state']): ProviderMetadata {
    const { prefix, plainer } = this.#step
    return { ...own, belay: { prefix, state, ...(plainer && { plainer: { ...plainer } }) } satisfies Marks }
  }

  #file({ mediaType, data, providerMetadata }: FilePart): UIMessageChunk {
    const url = /^https?:\/\//i.test(data) ? data : `data:${mediaType};base64,${data}`
    return { type: 'file', mediaType, url, providerMetadata: this.#marked(providerMetadata, 'whole') }
  }
}

function sourceOf(source: SourcePart): UIMessageChunk {
  const { sourceId, providerMetadata } = source
  if (source.sourceType === 'url')
    return { type: 'source-url', sourceId, url: source.url, title: source.title ?? undefined, providerMetadata }
  const { mediaType, title, filename } = source
  return { type: 'source-document', sourceId, mediaType, title, filename: filename ?? undefined, providerMetadata }
}

function endOf({ status, cause, error, usage, finishReason }: EventOf<'finish'>): UIMessageChunk[] {
  const metadata = { type: 'message-metadata', messageMetadata: { status, cause, usage } } as const
  if (error) return [metadata, { type: 'error', errorText: error.message }]
  if (cause && cause.source !== 'stop-when') return [metadata, { type: 'abort', reason: cause.reason }]
  if (finishReason === 'length' || finishReason === 'content-filter')
    return [metadata, { type: 'finish', finishReason }]
  return [metadata, { type: 'finish', finishReason: status === 'completed' ? 'stop' : 'tool-calls' }]
}
