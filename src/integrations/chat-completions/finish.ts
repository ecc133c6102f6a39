// A reply's finish reason and usage, in the AI SDK's terms.

import type { LanguageModelV3FinishReason, LanguageModelV3Usage } from '@ai-sdk/provider'
import type { Usage } from './wire.ts'

const REASONS: Partial<Record<LanguageModelV3FinishReason['unified'], string[]>> = {
  stop: ['stop', 'eos', 'end_turn', 'stop_sequence'],
  length: ['length', 'max_tokens', 'model_length'],
  'tool-calls': ['tool_calls', 'function_call', 'tool_use'],
  'content-filter': ['content_filter', 'sensitive', 'safety', 'refusal'],
  error: ['error', 'abort', 'insufficient_system_resource', 'network_error'],
}

/** `ifStop` is what a plain stop means for this reply. Many servers say `stop` after calls, and all do after a refusal. */
export function finishReasonOf(
  raw: string | undefined,
  ifStop: LanguageModelV3FinishReason['unified'],
): LanguageModelV3FinishReason {
  const name = raw?.toLowerCase() ?? 'stop'
  const [unified = 'other'] = Object.entries(REASONS).find(([, names]) => names.includes(name)) ?? []
  return { unified: unified === 'stop' ? ifStop : (unified as LanguageModelV3FinishReason['unified']), raw }
}

/** A count that the server did not give stays `undefined`, so that it is never taken for zero. */
export function usageOf(usage: Usage = {}): LanguageModelV3Usage {
  const { prompt_tokens_details: details } = usage
  const [input, output] = [count(usage.prompt_tokens), count(usage.completion_tokens)]
  const cacheRead = count(details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens)
  const cacheWrite = count(details?.cache_write_tokens)
  const reasoning = count(usage.completion_tokens_details?.reasoning_tokens)
  const noCache = input && Math.max(input - (cacheRead ?? 0) - (cacheWrite ?? 0), 0)
  return {
    inputTokens: { total: input, noCache, cacheRead, cacheWrite },
    outputTokens: { total: output, text: output && Math.max(output - (reasoning ?? 0), 0), reasoning },
  }
}

function count(value: unknown): number | undefined {
  return typeof value === 'number' && value >= 0 ? value : undefined
}
