import type { LanguageModelV3FinishReason } from '@ai-sdk/provider'
import type { StepFinishPart } from '../messages/index.ts'
import type { Failure } from './failure.ts'

export type Finish = { end: 'finished'; reason: StepFinishPart['reason'] } | { end: 'failed'; failure: Failure }

// Providers' own reasons, which their packages pass on as `other`, or under a name that hides what happened.
const FAILED =
  /^(abort|cancel|fail|time.?out)|error|malformed_|insufficient_system_resource|unexpected_tool_call|too_many_tool_calls|missing_thought_signature/i
const FILTERED = /^language$|sensitive|prohibited|recitation|safety|blocklist|spii|content.?filter|guardrail|refusal/i
const CUT_SHORT = /^(model_length|max_\w*tokens)$/i
const ENDED = /^(stop|eos|end|complete|finish)/i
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
  if (CUT_SHORT.test(raw)) return { end: 'finished', reason: 'length' }
  if (FILTERED.test(raw)) return { end: 'finished', reason: 'content-filter' }
  return { end: 'finished', reason: ENDED.test(raw) ? 'stop' : 'other' }
}

function failed(code: Failure['code'], detail: string): Finish {
  return { end: 'failed', failure: { code, detail, midStream: true } }
}
