import type { LanguageModelV3FinishReason } from '@ai-sdk/provider'
import type { StepFinishPart } from '../messages/index.ts'
import type { Failure } from './failure.ts'

export type Finish = { end: 'finished'; reason: StepFinishPart['reason'] } | { end: 'failed'; failure: Failure }

// Providers' own reasons, which their packages pass on as `other`, or under a name that hides what happened.
const FAILED =
  /^(abort|timeout)$|error$|malformed_|insufficient_system_resource|unexpected_tool_call|too_many_tool_calls|missing_thought_signature/i
const FILTERED = /^(sensitive|language|image_prohibited_content|image_recitation)$/i
const OVERFLOWED = 'model_context_window_exceeded'

/**
 * What a finish reason means, or nothing if the provider gave none. When a stream is cut short, provider packages
 * invent one: `error`, `interrupted`, or `other` with no raw reason.
 */
export function finishOf({ unified, raw }: LanguageModelV3FinishReason): Finish | undefined {
  if (raw === OVERFLOWED) return failed('context-overflow', raw)
  if (unified === 'stop' || unified === 'length' || unified === 'content-filter' || unified === 'tool-calls') {
    return { end: 'finished', reason: unified }
  }
  if (!raw) return undefined
  if (unified === 'error' || FAILED.test(raw)) return failed('reply-failed', raw)
  if (unified !== 'other') return undefined
  if (raw === 'model_length') return { end: 'finished', reason: 'length' }
  return { end: 'finished', reason: FILTERED.test(raw) ? 'content-filter' : 'other' }
}

function failed(code: Failure['code'], detail: string): Finish {
  return { end: 'failed', failure: { code, detail, midStream: true } }
}
