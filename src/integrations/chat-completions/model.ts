import {
  APICallError,
  type LanguageModelV3,
  type LanguageModelV3CallOptions,
  type LanguageModelV3StreamResult,
} from '@ai-sdk/provider'
import { bodyOf } from './body.ts'
import { collect } from './collect.ts'
import { dialectAfter, USUAL_DIALECT } from './dialect.ts'
import { type ChatCompletionsOptions, endpointOf, withHeaders } from './options.ts'
import { headersOf, post } from './post.ts'
import type { Server } from './reply.ts'
import { streamOf } from './stream.ts'

/**
 * A model on any server that speaks OpenAI's Chat Completions. It is an AI SDK language model.
 *
 * @example
 * const model = chatCompletions({ baseURL: 'http://localhost:8080/v1', model: 'qwen3' })
 * const agent = new Agent({ model })
 */
export function chatCompletions(settings: ChatCompletionsOptions): LanguageModelV3 {
  const endpoint = endpointOf(settings)
  const { model } = settings
  const server: Server = { model }
  /** The last one that the server accepted. */
  let accepted = USUAL_DIALECT

  async function doStream(options: LanguageModelV3CallOptions): Promise<LanguageModelV3StreamResult> {
    const target = { ...endpoint, headers: withHeaders(endpoint.headers, options.headers) }
    const warnings = (options.tools ?? []).flatMap((tool) =>
      tool.type === 'provider' ? ({ type: 'unsupported', feature: `provider-defined tool ${tool.id}` } as const) : [],
    )
    for (let dialect = accepted; ; ) {
      try {
        const response = await post(target, bodyOf(model, options, dialect), options.abortSignal)
        accepted = dialect
        return {
          stream: streamOf(response, server, { includesRaw: options.includeRawChunks ?? false, warnings }),
          response: { headers: headersOf(response) },
        }
      } catch (error) {
        const isInvalid = APICallError.isInstance(error) && [400, 422].includes(error.statusCode ?? 0)
        const next = isInvalid && dialectAfter(error.responseBody ?? '', dialect)
        if (!next) throw error
        dialect = next
      }
    }
  }

  return {
    specificationVersion: 'v3',
    // Stored steps name their provider, and this is what the AI SDK's package is called on the command line.
    provider: 'openai-compatible.chat',
    modelId: model,
    supportedUrls: { 'image/*': [/^https?:\/\//] },
    doStream,
    doGenerate: async (options) => collect((await doStream(options)).stream),
  }
}
