import type { LanguageModelV3Usage } from '@ai-sdk/provider'
import { NO_USAGE, type Usage } from '../messages/index.ts'

/** For a request that was sent, until its provider says what it cost. */
export const UNKNOWN_USAGE: Usage = Object.freeze({ ...NO_USAGE, incomplete: true })

export function finalUsage({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage {
  return {
    inputTokens: inputTokens.total ?? 0,
    outputTokens: outputTokens.total ?? 0,
    cacheReadTokens: inputTokens.cacheRead ?? 0,
    cacheWriteTokens: inputTokens.cacheWrite ?? 0,
    incomplete: inputTokens.total === undefined || outputTokens.total === undefined,
  }
}

interface AnthropicEvent {
  message?: { usage?: Record<string, number | null | undefined> }
}

/** The counts in Anthropic's first event, which are all that is known of a reply that is cut off. */
export function earlyUsage(raw: unknown): Usage | undefined {
  const counts = (raw as AnthropicEvent | undefined)?.message?.usage
  if (!counts) return undefined
  const cacheReadTokens = counts.cache_read_input_tokens ?? 0
  const cacheWriteTokens = counts.cache_creation_input_tokens ?? 0
  return {
    inputTokens: (counts.input_tokens ?? 0) + cacheReadTokens + cacheWriteTokens,
    outputTokens: counts.output_tokens ?? 0,
    cacheReadTokens,
    cacheWriteTokens,
    incomplete: true,
  }
}
