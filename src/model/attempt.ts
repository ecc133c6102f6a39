import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
} from '@ai-sdk/provider'
import { NO_USAGE, type StepFinishPart, type Usage } from '../messages/index.ts'
import { countReply, fairShare, MAX_TIMER_MS, type Scope } from '../scope/index.ts'
import type { Draft } from './draft.ts'
import { classify, type Failure, stalled, truncated } from './failure.ts'
import type { LanguageModel } from './model.ts'
import { earlyUsage, finalUsage, UNKNOWN_USAGE } from './usage.ts'

type Ending =
  { end: 'finished'; reason: StepFinishPart['reason'] } | { end: 'cut' } | { end: 'failed'; failure: Failure }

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
    const silence = watchSilence(stallTimeoutMs, () => hangUp({ end: 'failed', failure: stalled(stallTimeoutMs) }))
    const unsubscribe = scope.onStop(({ mode }) => {
      if (mode !== 'graceful') hangUp({ end: 'cut' })
    })

    function settle(ending: Ending): void {
      settled = true
      silence.end()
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

    function take(chunk: LanguageModelV3StreamPart): void {
      if (chunk.type === 'raw') usage = earlyUsage(chunk.rawValue) ?? usage
      else if (chunk.type === 'error') hangUp({ end: 'failed', failure: classify(chunk.error, true) })
      else if (chunk.type !== 'finish') draft.add(chunk)
      else {
        const reason = cleanReason(chunk.finishReason)
        const { unified, raw } = chunk.finishReason
        if (reason) finished = { end: 'finished', reason }
        else if (unified === 'error' && raw)
          finished = { end: 'failed', failure: { code: 'reply-failed', detail: raw, midStream: true } }
        if (finished) usage = finalUsage(chunk.usage)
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
        silence.reset(now)
        const later = fairShare(now)
        if (later) await later
        if (!settled) take(value)
      }
    }

    pump().catch((error: unknown) => {
      if (settled) return
      const failure = classify(error, reader !== undefined)
      if (!reader && !failure.midStream) usage = NO_USAGE
      hangUp({ end: 'failed', failure })
    })
  })
}

/**
 * The reason, if the reply really finished. When a stream is cut short, provider packages invent one: `error`,
 * `interrupted`, or `other` with no raw reason.
 */
function cleanReason({ unified, raw }: LanguageModelV3FinishReason): StepFinishPart['reason'] | undefined {
  if (unified === 'other') return raw === undefined ? undefined : unified
  return (['stop', 'length', 'content-filter', 'tool-calls'] as const).find((reason) => reason === unified)
}

/** Calls `onSilence` once `ms` have passed with no `reset`. */
function watchSilence(ms: number, onSilence: () => void): { reset(now: number): void; end(): void } {
  let last = performance.now()
  let timer = setTimeout(check, Math.min(ms, MAX_TIMER_MS))
  function check(): void {
    const left = last + ms - performance.now()
    if (left > 0) timer = setTimeout(check, Math.min(left, MAX_TIMER_MS))
    else onSilence()
  }
  return {
    reset(now) {
      last = now
    },
    end: () => clearTimeout(timer),
  }
}
