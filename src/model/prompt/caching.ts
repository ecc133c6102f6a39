import type { LanguageModelV3Prompt } from '@ai-sdk/provider'
import type { ProviderMetadata } from '../../messages/index.ts'
import { mergeMetadata } from '../metadata.ts'
import type { LanguageModel } from '../model.ts'

export const CACHE_CONTROL = { anthropic: { cacheControl: { type: 'ephemeral' } } }
const CACHE_POINT = { bedrock: { cachePoint: { type: 'default' } } }

/** Bedrock refuses a cache point for these. */
const OLD_CLAUDE = /claude-(v2|instant|3-(haiku|sonnet|opus)|3-5-sonnet)/

/**
 * Vertex and Bedrock refuse the one setting with which Anthropic caches a whole request, and want marks on messages.
 * The system prompt gets one, so that other conversations share it, and so does the last message.
 */
export function withCacheMarks(prompt: LanguageModelV3Prompt, model: LanguageModel): LanguageModelV3Prompt {
  const mark = markFor(model)
  if (!mark) return prompt
  return prompt.map((message, index) =>
    message.role === 'system' || index === prompt.length - 1
      ? { ...message, providerOptions: mergeMetadata(mark, message.providerOptions) }
      : message,
  )
}

function markFor({ provider, modelId }: LanguageModel): ProviderMetadata | undefined {
  if (provider.includes('.anthropic'))
    return provider.startsWith('bedrock') && OLD_CLAUDE.test(modelId) ? undefined : CACHE_CONTROL
  return provider === 'amazon-bedrock' && modelId.includes('claude') && !OLD_CLAUDE.test(modelId)
    ? CACHE_POINT
    : undefined
}
