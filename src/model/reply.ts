import {
  addUsage,
  BelayError,
  type Emit,
  type Message,
  NO_USAGE,
  type StepFinishPart,
  toBelayError,
  type Usage,
} from '../messages/index.ts'
import { pause, type Scope } from '../scope/index.ts'
import { attempt } from './attempt.ts'
import { Draft } from './draft.ts'
import { FAILURES, type Failure } from './failure.ts'
import type { LanguageModel } from './model.ts'
import { callOptions, type ModelRequest } from './request.ts'

export interface ReplyOptions {
  /** The conversation, ending in the empty message that the reply will fill. */
  messages: readonly Message[]
  messageId: string
  scope: Scope
  emit: Emit
  maxRetries: number
  /** The wait before the first retry. It doubles with each one. */
  retryDelayMs: number
  /** How long the provider may send nothing. */
  stallTimeoutMs: number
}

export type Reply = { reason: StepFinishPart['reason']; usage: Usage } & (
  | { end: 'finished' }
  /** An auto or forced stop cut the stream. */
  | { end: 'cut' }
  /** A stop came before the request, or before a retry. */
  | { end: 'stopped' }
  | { end: 'failed'; error: BelayError }
)

const MAX_BACKOFF_MS = 30_000
/** A provider that asks for a longer wait gets no retry. */
const MAX_WAIT_MS = 60_000

/** Streams one reply of the model as events, retrying where that can help. Never rejects. */
export async function streamReply(request: ModelRequest, options: ReplyOptions): Promise<Reply> {
  const { messages, messageId, scope, emit, maxRetries, retryDelayMs, stallTimeoutMs } = options
  const reason = 'interrupted'
  let usage = NO_USAGE
  try {
    const call = callOptions(request, messages)
    for (let tries = 1; !scope.stopped; tries++) {
      const draft = new Draft(messages, messageId, emit)
      const result = await attempt(request.model, call, { scope, draft, stallTimeoutMs })
      usage = addUsage(usage, result.usage)
      if (result.end !== 'failed') {
        if (result.end === 'finished' && result.reason === 'length') draft.hitLimit()
        draft.close(result.end)
        return result.end === 'cut' ? { end: 'cut', reason, usage } : { end: 'finished', reason: result.reason, usage }
      }

      const { failure } = result
      const { retry } = FAILURES[failure.code]
      if (!retry || scope.stopped || tries > maxRetries || asksTooLong(failure)) {
        draft.close('failed')
        if (retry && scope.stopped) break
        return { end: 'failed', error: toError(request.model, failure, tries), reason, usage }
      }
      const delayMs = failure.retryAfterMs ?? backoff(retryDelayMs, tries)
      const message = describe(request.model, failure)
      emit({ type: 'retry', messageId, attempt: tries, delayMs, message, discarded: draft.partIds })
      await pause(scope, delayMs)
    }
    return { end: 'stopped', reason, usage }
  } catch (error) {
    return { end: 'failed', error: toBelayError(error, 'model-error'), reason, usage }
  }
}

function backoff(firstMs: number, tries: number): number {
  return Math.round(Math.min(firstMs * 2 ** (tries - 1), MAX_BACKOFF_MS) * (1 - Math.random() / 4))
}

function asksTooLong({ code, retryAfterMs = 0 }: Failure): boolean {
  return FAILURES[code].retry && retryAfterMs > MAX_WAIT_MS
}

function describe({ provider, modelId }: LanguageModel, { code, detail }: Failure): string {
  return `The model ${provider.split('.')[0]}/${modelId} ${FAILURES[code].what} (${detail}).`
}

function toError(model: LanguageModel, failure: Failure, tries: number): BelayError {
  const { code, cause, retryAfterMs = 0 } = failure
  const advice = asksTooLong(failure) ? `Try again in ${duration(retryAfterMs)}, as it asks.` : FAILURES[code].advice
  const tried = tries > 1 ? ` It was tried ${tries} times.` : ''
  return new BelayError(code, `${describe(model, failure)}${tried} ${advice}`, { cause })
}

function duration(ms: number): string {
  const seconds = Math.ceil(ms / 1000)
  if (seconds < 120) return `${seconds} seconds`
  return seconds < 7200 ? `${Math.ceil(seconds / 60)} minutes` : `${Math.ceil(seconds / 3600)} hours`
}
