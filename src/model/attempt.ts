import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { NO_USAGE, type Usage } from '../messages/index.ts'
import { countReply, fairShare, type Scope } from '../scope/index.ts'
import type { Draft } from './draft.ts'
import { classify, endless, type Failure, truncated, withApiHint } from './failure.ts'
import { type Finish, finishOf } from './finish-reason.ts'
import type { LanguageModel } from './model.ts'
import { Silence } from './silence.ts'
import { earlyUsage, finalUsage, UNKNOWN_USAGE } from './usage.ts'

type Ending = Finish | { end: 'cut' }

/** The characters at which a reply counts as endless, unless `maxOutputTokens` allows for more. */
const MAX_REPLY_SIZE = 1_000_000
const MAX_CHARS_PER_TOKEN = 8

interface AttemptOptions {
  scope: Scope
  draft: Draft
  stallTimeoutMs: number
}

type Result = Ending & { usage: Usage }

/** Sends one request and feeds its stream to `draft`. Never rejects. */
export function attempt(
  model: LanguageModel,
  call: LanguageModelV3CallOptions,
  options: AttemptOptions,
): Promise<Result> {
  return new Promise((resolve) => new Attempt(model, call, options, resolve))
}

/**
 * A stop or a stall settles it from outside the read loop. So a stop never waits for the provider, and reading a chunk
 * needs no race and no timer. It is a class because a server holds thousands, and closures would cost each a kilobyte.
 */
class Attempt {
  readonly #model: LanguageModel
  readonly #draft: Draft
  readonly #resolve: (result: Result) => void
  readonly #maxSize: number
  readonly #controller = new AbortController()
  readonly #endReply = countReply()
  readonly #silence: Silence
  readonly #unsubscribe: (() => void) | undefined
  #reader: ReadableStreamDefaultReader<LanguageModelV3StreamPart> | undefined
  #usage = UNKNOWN_USAGE
  #finished: Ending | undefined
  #settled = false

  constructor(
    model: LanguageModel,
    call: LanguageModelV3CallOptions,
    { scope, draft, stallTimeoutMs }: AttemptOptions,
    resolve: (result: Result) => void,
  ) {
    this.#model = model
    this.#draft = draft
    this.#resolve = resolve
    this.#maxSize = Math.max(MAX_REPLY_SIZE, (call.maxOutputTokens ?? 0) * MAX_CHARS_PER_TOKEN)
    this.#silence = new Silence(stallTimeoutMs, (failure) => this.#fail(failure))
    this.#unsubscribe = scope.onStop(({ mode }) => {
      if (mode !== 'graceful') this.#hangUp({ end: 'cut' })
    })
    void this.#read(call)
  }

  async #read(call: LanguageModelV3CallOptions): Promise<void> {
    try {
      const { stream } = await (this.#model as LanguageModelV3).doStream({
        ...call,
        abortSignal: this.#controller.signal,
      })
      if (this.#settled) return await stream.cancel()
      this.#reader = stream.getReader()
      while (!this.#settled) {
        const { done, value } = await this.#reader.read()
        if (this.#settled) return
        if (done) return this.#settle({ end: 'failed', failure: truncated() })
        const now = performance.now()
        this.#silence.lastChunkAt = now
        const later = fairShare(now)
        if (later) await later
        if (!this.#settled) this.#take(value, now)
      }
    } catch (error) {
      if (this.#settled) return
      const failure = classify(error, this.#reader !== undefined)
      if (!this.#reader && !failure.midStream) this.#usage = NO_USAGE
      this.#fail(failure)
    }
  }

  #take(chunk: LanguageModelV3StreamPart, now: number): void {
    if (chunk.type === 'raw') this.#usage = earlyUsage(chunk.rawValue) ?? this.#usage
    else if (chunk.type === 'error') this.#fail(classify(chunk.error, true))
    else if (chunk.type === 'finish') {
      this.#finished = finishOf(chunk.finishReason) ?? this.#finished
      if (this.#finished) this.#usage = finalUsage(chunk.usage)
    } else {
      const before = this.#draft.size
      this.#draft.add(chunk)
      if (this.#draft.size > this.#maxSize) this.#fail(endless(this.#maxSize))
      else if (this.#draft.size > before) this.#silence.lastContentAt = now
    }
  }

  #fail(failure: Failure): void {
    this.#hangUp({ end: 'failed', failure: withApiHint(failure, this.#model) })
  }

  #hangUp(ending: Ending): void {
    if (this.#settled) return
    this.#settle(ending)
    this.#controller.abort()
    // Also cancel the stream, in case the model ignores its signal.
    this.#reader?.cancel().catch(() => {})
  }

  #settle(ending: Ending): void {
    this.#settled = true
    this.#silence.end()
    this.#endReply()
    this.#unsubscribe?.()
    // Whatever happens to the connection after the finish, the reply is whole.
    this.#resolve({ ...(this.#finished ?? ending), usage: this.#usage })
  }
}
