import type { LanguageModelV3, LanguageModelV3CallOptions } from '@ai-sdk/provider'
import { BelayError } from '../messages/index.ts'

/** Described by its shape, since the package that declares it needs a newer Node than Belay does. */
interface LanguageModelV4 {
  readonly specificationVersion: 'v4'
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<{ stream: unknown }>
}

/** An AI SDK language model, of provider specification v3 or v4. */
export type LanguageModel = LanguageModelV3 | LanguageModelV4

/** Settings that go to the provider with every request. */
export interface ModelOptions
  extends Omit<LanguageModelV3CallOptions, 'prompt' | 'tools' | 'toolChoice' | 'abortSignal' | 'includeRawChunks'> {
  toolChoice?: 'auto' | 'none' | 'required' | LanguageModelV3CallOptions['toolChoice']
}

export interface ToolSpec {
  name: string
  description: string
  /** JSON Schema. */
  inputSchema: object
  /** The provider defines this tool, and is sent these in place of the description and the schema. */
  provider?: { id: `${string}.${string}`; args: Record<string, unknown> }
  onClient?: true
}

export function assertModel(model: unknown): asserts model is LanguageModel {
  const fault = faultOf(model)
  if (!fault) return
  throw new BelayError(
    'invalid-model',
    `${fault} Pass a language model from an AI SDK provider package, such as anthropic('claude-sonnet-4-5').`,
  )
}

function faultOf(model: unknown): string | undefined {
  if (model === undefined || model === null) return 'No model was given.'
  if (typeof model === 'string') return `The model is the string "${model}".`
  if (typeof model === 'function') return 'The model is a function, perhaps a provider that was not called with an id.'
  if (model instanceof Promise) return 'The model is a promise that was not awaited.'
  const { specificationVersion: version, doStream } = model as Record<string, unknown>
  if (typeof doStream !== 'function') return 'The model has no doStream method.'
  if (version === 'v3' || version === 'v4') return undefined
  return `The model follows specification ${version}, and Belay needs v3 or v4: change the version of its package.`
}
