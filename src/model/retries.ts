import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import {
  addUsage,
  BelayError,
  type Emit,
  type EventOf,
  type Message,
  NO_USAGE,
  type StepFinishPart,
  type Usage,
} from '../messages/index.ts'
import { pause, type Scope } from '../scope/index.ts'
import { attempt } from './attempt.ts'
import { Draft } from './draft.ts'
import { FAILURES, type Failure } from './failure.ts'
import type { LanguageModel } from './model.ts'
import { type Refusal, refusalOf } from './refusals/refusal.ts'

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
  /** `lastAttempt` has what it takes to discard the text that the failure left, should another model go on. */
  | { end: 'failed'; error: BelayError; lastAttempt?: Pick<EventOf<'retry'>, 'attempt' | 'message' | 'discarded'> }
)

export type Sent = Reply & { refusal?: Refusal }

const MAX_BACKOFF_MS = 30_000
/** A provider that asks for a longer wait gets no retry. */
const MAX_WAIT_MS = 60_000

/** Sends one request, and sends it again after a failure that may pass. */
export async function sendWithRetries(
  model: LanguageModel,
  call: LanguageModelV3CallOptions,
  options: ReplyOptions,
): Promise<Sent> {
  const { messages, messageId, scope, emit, maxRetries, retryDelayMs, stallTimeoutMs } = options
  const reason = 'interrupted'
  let usage = NO_USAGE
  for (let tries = 1; !scope.stopped; tries++) {
    const draft = new Draft(messages, messageId, emit)
    const result = await attempt(model, call, { scope, draft, stallTimeoutMs })
    usage = addUsage(usage, result.usage)
    if (result.end !== 'failed') {
      if (result.end === 'finished' && result.reason === 'length') draft.hitLimit()
      draft.close(result.end)
      return result.end === 'cut' ? { end: 'cut', reason, usage } : { end: 'finished', reason: result.reason, usage }
    }

    // Once a reply has begun, the request was valid, whatever the error says.
    const refusal = draft.partIds.length === 0 ? refusalOf(result.failure, call) : undefined
    const { failure } = refusal ?? result
    const { retry } = FAILURES[failure.code]
    const lastAttempt = { attempt: tries, message: describe(model, failure), discarded: draft.partIds }
    if (!retry || scope.stopped || tries > maxRetries || asksTooLong(failure)) {
      draft.close('failed')
      if (retry && scope.stopped) break
      const error = toError(model, failure, tries)
      return { end: 'failed', error, lastAttempt, reason, usage, ...(refusal && { refusal }) }
    }
    const delayMs = failure.retryAfterMs ?? backoff(retryDelayMs, tries)
    emit({ type: 'retry', messageId, delayMs, ...lastAttempt })
    await pause(scope, delayMs)
  }
  return { end: 'stopped', reason, usage }
}

function backoff(firstMs: number, tries: number): number {
  return Math.round(Math.min(firstMs * 2 ** (tries - 1), MAX_BACKOFF_MS) * (1 - Math.random() / 4))
}

function asksTooLong({ code, retryAfterMs = 0 }: Failure): boolean {
  return FAILURES[code].retry && retryAfterMs > MAX_WAIT_MS
}

/** A model's name for people. */
export function labelOf({ provider, modelId }: LanguageModel): string {
  return `${provider.split('.')[0]}/${modelId}`
}

export function describe(model: LanguageModel, { code, detail }: Failure): string {
  return `The model ${labelOf(model)} ${FAILURES[code].what} (${detail}).`
}

export function toError(model: LanguageModel, failure: Failure, tries = 1): BelayError {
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
