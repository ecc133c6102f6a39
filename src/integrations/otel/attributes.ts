import type { Attributes } from '@opentelemetry/api'
import { contentText, type Message, partsOf, textOf, type Usage } from '../../messages/index.ts'
import type { LanguageModel, ModelOptions } from '../../model/index.ts'

/** Where the conventions' name for a provider is not the AI SDK's. */
const PROVIDERS: [RegExp, string][] = [
  [/vertex/, 'gcp.vertex_ai'],
  [/bedrock/, 'aws.bedrock'],
  [/^google/, 'gcp.gemini'],
  [/^azure/, 'azure.ai.openai'],
  [/^mistral/, 'mistral_ai'],
  [/^xai/, 'x_ai'],
]

export function modelAttributes({ provider, modelId }: LanguageModel): Attributes {
  const name = PROVIDERS.find(([pattern]) => pattern.test(provider))?.[1] ?? provider.split('.')[0]
  return { 'gen_ai.provider.name': name, 'gen_ai.request.model': modelId }
}

export function requestAttributes(options: ModelOptions = {}): Attributes {
  return {
    'gen_ai.request.max_tokens': options.maxOutputTokens,
    'gen_ai.request.temperature': options.temperature,
    'gen_ai.request.top_p': options.topP,
    'gen_ai.request.top_k': options.topK,
    'gen_ai.request.seed': options.seed,
  }
}

export function usageAttributes(usage: Usage): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage.inputTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cacheReadTokens,
    'gen_ai.usage.cache_write.input_tokens': usage.cacheWriteTokens,
    // The conventions' former name for the same count, which dashboards still read.
    'gen_ai.usage.cache_creation.input_tokens': usage.cacheWriteTokens,
    'belay.usage.incomplete': usage.incomplete,
  }
}

/** A message in the conventions' form, where tool results are a message of their own. Files are left out. */
export function conventional(message: Message): object[] {
  const [content, calls] = [textOf(message), partsOf(message, 'tool')]
  const parts = [
    ...(content ? [{ type: 'text', content }] : []),
    ...calls.map(({ callId: id, name, args }) => ({ type: 'tool_call', id, name, arguments: args })),
  ]
  const results = calls
    .filter((call) => call.content !== undefined)
    .map((call) => ({ type: 'tool_call_response', id: call.callId, response: contentText(call.content) }))
  return [
    { role: message.role, parts },
    { role: 'tool', parts: results },
  ].filter(({ parts }) => parts.length > 0)
}
