import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { NO_USAGE, type Usage } from '../messages/index.ts'
import { countReply, fairShare, MAX_TIMER_MS, type Scope } from '../scope/index.ts'
import type { Draft } from './draft.ts'
import { classify, endless, type Failure, onlyKeptAlive, stalled, truncated, withApiHint } from './failure.ts'
import { type Finish, finishOf } from './finish-reason.ts'
import type { LanguageModel } from './model.ts'
import { earlyUsage, finalUsage, UNKNOWN_USAGE } from './usage.ts'

type Ending = Finish | { end: 'cut' }

/** The characters at which a reply counts as endless, unless `maxOutputTokens` allows for more. */
const MAX_REPLY_SIZE = 1_000_000
const MAX_CHARS_PER_TOKEN = 8

/** A model that thinks in private sends only keep-alives, so these may go on for this many stall timeouts. */
const KEEP_ALIVE_TIMEOUTS = 4

interface AttemptOptions {
  scope: Scope
  draft: Draft
  stallTimeoutMs: number
}

/**
 * Sends one request and feeds its stream to `draft`. A stop or a stall settles the promise from outside the read
 * loop. So a stop never waits for the provider, and reading a chunk needs no race and no timer.
 */
export function attempt(
  model: LanguageModel,
  options: LanguageModelV3CallOptions,
  { scope, draft, stallTimeoutMs }: AttemptOptions,
): Promise<Ending & { usage: Usage }> {
  return new Promise((resolve) => {
    const controller = new AbortController()
    let reader: ReadableStreamDefaultReader<LanguageModelV3StreamPart> | undefined
    let usage = UNKNOWN_USAGE
    let finished: Ending | undefined
    let settled = false

    const endReply = countReply()
    const maxSize = Math.max(MAX_REPLY_SIZE, (options.maxOutputTokens ?? 0) * MAX_CHARS_PER_TOKEN)
    const keepAliveMs = stallTimeoutMs * KEEP_ALIVE_TIMEOUTS
    const nextChunk = deadline(stallTimeoutMs, () => fail(stalled(stallTimeoutMs)))
    const nextContent = deadline(keepAliveMs, () => fail(onlyKeptAlive(keepAliveMs)))
    const unsubscribe = scope.onStop(({ mode }) => {
      if (mode !== 'graceful') hangUp({ end: 'cut' })
    })

    function settle(ending: Ending): void {
      settled = true
      nextChunk.end()
      nextContent.end()
      endReply()
      unsubscribe()
      // Whatever happens to the connection after the finish, the reply is whole.
      resolve({ ...(finished ?? ending), usage })
    }

    function hangUp(ending: Ending): void {
      if (settled) return
      settle(ending)
      controller.abort()
      // Also cancel the stream, in case the model ignores its signal.
      reader?.cancel().catch(() => {})
    }

    function fail(failure: Failure): void {
      hangUp({ end: 'failed', failure: withApiHint(failure, model) })
    }

    function take(chunk: LanguageModelV3StreamPart, now: number): void {
      if (chunk.type === 'raw') usage = earlyUsage(chunk.rawValue) ?? usage
      else if (chunk.type === 'error') fail(classify(chunk.error, true))
      else if (chunk.type === 'finish') {
        finished = finishOf(chunk.finishReason) ?? finished
        if (finished) usage = finalUsage(chunk.usage)
      } else {
        const before = draft.size
        draft.add(chunk)
        if (draft.size > maxSize) fail(endless(maxSize))
        else if (draft.size > before) nextContent.reset(now)
      }
    }

    async function pump(): Promise<void> {
      const { stream } = await (model as LanguageModelV3).doStream({ ...options, abortSignal: controller.signal })
      if (settled) return stream.cancel()
      reader = stream.getReader()
      while (!settled) {
        const { done, value } = await reader.read()
        if (settled) return
        if (done) return settle({ end: 'failed', failure: truncated() })
        const now = performance.now()
        nextChunk.reset(now)
        const later = fairShare(now)
        if (later) await later
        if (!settled) take(value, now)
      }
    }

    pump().catch((error: unknown) => {
      if (settled) return
      const failure = classify(error, reader !== undefined)
      if (!reader && !failure.midStream) usage = NO_USAGE
      fail(failure)
    })
  })
}

/** Calls `onLate` once `ms` have passed with no `reset`. */
function deadline(ms: number, onLate: () => void): { reset(now: number): void; end(): void } {
  let last = performance.now()
  let timer = setTimeout(check, Math.min(ms, MAX_TIMER_MS))
  function check(): void {
    const left = last + ms - performance.now()
    if (left > 0) timer = setTimeout(check, Math.min(left, MAX_TIMER_MS))
    else onLate()
  }
  return {
    reset(now) {
      last = now
    },
    end: () => clearTimeout(timer),
  }
}
