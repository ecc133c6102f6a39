import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { Dialect } from './dialect.ts'
import { wireMessagesOf } from './messages.ts'

/** The JSON of a request. What is in `providerOptions.chatCompletions` goes into it as it is. */
export function bodyOf(model: string, options: LanguageModelV3CallOptions, dialect: Dialect): string {
  const { prompt, toolChoice, responseFormat } = options
  const style = { model, needsReasoning: dialect.needsReasoning }
  const tools = options.tools?.flatMap((tool) =>
    tool.type === 'function'
      ? {
          type: 'function',
          function: {
            name: tool.name,
            description: tool.description,
            parameters: tool.inputSchema,
            strict: tool.strict,
          },
        }
      : [],
  )
  return JSON.stringify({
    model,
    [dialect.limitField]: options.maxOutputTokens,
    temperature: options.temperature,
    top_p: options.topP,
    top_k: options.topK,
    frequency_penalty: options.frequencyPenalty,
    presence_penalty: options.presencePenalty,
    stop: options.stopSequences,
    seed: options.seed,
    response_format: responseFormat?.type === 'json' ? jsonFormat(responseFormat) : undefined,
    stream_options: dialect.asksForUsage ? { include_usage: true } : undefined,
    ...(tools?.length && {
      tools,
      tool_choice:
        toolChoice?.type === 'tool' ? { type: 'function', function: { name: toolChoice.toolName } } : toolChoice?.type,
    }),
    ...fieldsForPackage(options.providerOptions),
    ...options.providerOptions?.chatCompletions,
    stream: true,
    messages: prompt.flatMap((message) => wireMessagesOf(message, style)),
  })
}

function jsonFormat({
  schema,
  name = 'response',
  description,
}: {
  schema?: object
  name?: string
  description?: string
}): object {
  return schema ? { type: 'json_schema', json_schema: { name, description, schema } } : { type: 'json_object' }
}

/** Options that were written for `@ai-sdk/openai-compatible` mean the same here. */
function fieldsForPackage(options: LanguageModelV3CallOptions['providerOptions']): object {
  const given = { ...options?.['openai-compatible'], ...options?.openaiCompatible }
  const { reasoningEffort, textVerbosity, strictJsonSchema: _, ...fields } = given
  return { reasoning_effort: reasoningEffort, verbosity: textVerbosity, ...fields }
}
