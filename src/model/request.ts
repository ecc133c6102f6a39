import { createHash } from 'node:crypto'
import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Prompt,
  LanguageModelV3ProviderTool,
} from '@ai-sdk/provider'
import { compactionOf, type Message, type ProviderMetadata } from '../messages/index.ts'
import { mergeMetadata } from './metadata.ts'
import type { LanguageModel, ModelOptions, ToolSpec } from './model.ts'
import { CACHE_CONTROL, withCacheMarks } from './prompt/caching.ts'
import { extendPrompt, type PromptTarget, toPrompt } from './prompt/prompt.ts'
import { inWindow } from './prompt/window.ts'
import { portableSchema } from './schemas/portable.ts'

/** All of a request but its messages. */
export interface ModelRequest {
  model: LanguageModel
  system?: string
  tools: readonly ToolSpec[]
  options?: ModelOptions
}

/**
 * What is cached about a conversation, so that no step rereads all of it. A run keeps one growing array of messages.
 */
interface ConversationCache {
  /** How many messages have been searched for a summary. */
  read: number
  /** The id of the latest summary. */
  compaction?: string
  /** The prompt for the first `count` messages. Nothing that the model sees of a message changes after its step. */
  built?: { prefix: string; version: PromptTarget['version']; count: number; prompt: LanguageModelV3Prompt }
}

const conversations = new WeakMap<readonly Message[], ConversationCache>()
const fingerprints = new WeakMap<ModelRequest, string>()

/** A fingerprint of what stands before the messages, a summary included. Providers bind reasoning to it. */
export function prefixOf(request: ModelRequest, messages: readonly Message[] = []): string {
  const fingerprint = fingerprints.get(request) ?? fingerprintOf(request)
  fingerprints.set(request, fingerprint)
  const { compaction } = cacheOf(messages)
  return compaction ? `${fingerprint} ${compaction}` : fingerprint
}

function cacheOf(messages: readonly Message[]): ConversationCache {
  const cache = conversations.get(messages) ?? { read: 0 }
  conversations.set(messages, cache)
  cache.compaction = messages.slice(cache.read).findLast(compactionOf)?.id ?? cache.compaction
  cache.read = messages.length
  return cache
}

function promptOf(messages: readonly Message[], target: PromptTarget): LanguageModelV3Prompt {
  const cache = cacheOf(messages)
  const { built } = cache
  // The last message is the step that is yet to be filled.
  const count = messages.length - 1
  const prompt =
    built?.prefix === target.prefix && built.version === target.version
      ? extendPrompt(built.prompt, messages.slice(built.count, count), target)
      : toPrompt(inWindow(messages.slice(0, count)), target)
  cache.built = { prefix: target.prefix, version: target.version, count, prompt }
  return extendPrompt([...prompt], messages.slice(count), target)
}

function fingerprintOf({ model, system = '', tools }: ModelRequest): string {
  const specs = tools.map(({ name, description, inputSchema, provider }) => [
    name,
    description,
    provider ?? inputSchema,
  ])
  const text = JSON.stringify([model.provider, model.modelId, system, specs])
  return createHash('sha256').update(text).digest('base64url').slice(0, 12)
}

export function callOptions(request: ModelRequest, messages: readonly Message[]): LanguageModelV3CallOptions {
  const { model, system, tools, options: { toolChoice, providerOptions, ...settings } = {} } = request
  const prompt = promptOf(messages, {
    system,
    prefix: prefixOf(request, messages),
    version: model.specificationVersion,
    textOnlyResults: model.provider.endsWith('.chat'),
    chatModel: model.provider === 'openai-compatible.chat' ? model.modelId : undefined,
  })
  return {
    ...settings,
    prompt: withCacheMarks(prompt, model),
    ...(tools.length > 0 && {
      tools: tools.map((tool) => toolFor(model, tool)),
      toolChoice: typeof toolChoice === 'string' ? { type: toolChoice } : toolChoice,
    }),
    providerOptions: mergeMetadata(defaultsFor(model), providerOptions),
    // Anthropic counts the input in its first event, which its package reports only with the last.
    includeRawChunks: model.provider.includes('anthropic'),
  }
}

function toolFor(
  model: LanguageModel,
  { name, description, inputSchema, provider }: ToolSpec,
): LanguageModelV3FunctionTool | LanguageModelV3ProviderTool {
  if (provider) return { type: 'provider', name, ...provider }
  // The Responses API may take a tool as strict unless it is told otherwise, and then optional fields are required.
  const lenient = model.provider.endsWith('.responses') && { strict: false }
  return { type: 'function', name, description, inputSchema: portableSchema(inputSchema), ...lenient }
}

function defaultsFor(model: LanguageModel): ProviderMetadata | undefined {
  if (model.provider.startsWith('anthropic')) return CACHE_CONTROL
  // The server may never have stored a response that was cut off, so it is asked to store none.
  if (model.provider.endsWith('.responses')) {
    return { [model.provider.includes('azure') ? 'azure' : 'openai']: { store: false } }
  }
  return undefined
}
