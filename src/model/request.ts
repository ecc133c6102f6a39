import { createHash } from 'node:crypto'
import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import type { Message, ProviderMetadata } from '../messages/index.ts'
import { mergeMetadata } from './metadata.ts'
import type { LanguageModel, ModelOptions, ToolSpec } from './model.ts'
import { toPrompt } from './prompt.ts'
import { compactionOf, inWindow } from './window.ts'

/** All of a request but its messages. */
export interface ModelRequest {
  model: LanguageModel
  system?: string
  tools: readonly ToolSpec[]
  options?: ModelOptions
}

const fingerprints = new WeakMap<ModelRequest, string>()

/** A fingerprint of what stands before the messages, a summary included. Providers bind reasoning to it. */
export function prefixOf(request: ModelRequest, messages: readonly Message[] = []): string {
  const fingerprint = fingerprints.get(request) ?? fingerprintOf(request)
  fingerprints.set(request, fingerprint)
  const compaction = messages.findLast(compactionOf)
  return compaction ? `${fingerprint} ${compaction.id}` : fingerprint
}

function fingerprintOf({ model, system = '', tools }: ModelRequest): string {
  const specs = tools.map(({ name, description, inputSchema }) => [name, description, inputSchema])
  const text = JSON.stringify([model.provider, model.modelId, system, specs])
  return createHash('sha256').update(text).digest('base64url').slice(0, 12)
}

export function callOptions(request: ModelRequest, messages: readonly Message[]): LanguageModelV3CallOptions {
  const { model, system, tools, options: { toolChoice, providerOptions, ...settings } = {} } = request
  const prompt = toPrompt(inWindow(messages), {
    system,
    prefix: prefixOf(request, messages),
    version: model.specificationVersion,
    textOnlyResults: model.provider.endsWith('.chat'),
  })
  return {
    ...settings,
    prompt,
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, inputSchema }) => ({ type: 'function', name, description, inputSchema })),
      toolChoice: typeof toolChoice === 'string' ? { type: toolChoice } : toolChoice,
    }),
    providerOptions: mergeMetadata(defaultsFor(model), providerOptions),
    // Anthropic counts the input in its first event, which its package reports only with the last.
    includeRawChunks: isAnthropic(model),
  }
}

function defaultsFor(model: LanguageModel): ProviderMetadata | undefined {
  if (isAnthropic(model)) return { anthropic: { cacheControl: { type: 'ephemeral' } } }
  // The server may never have stored a response that was cut off, so history stays on our side.
  if (model.provider.endsWith('.responses')) {
    return { [model.provider.includes('azure') ? 'azure' : 'openai']: { store: false } }
  }
  return undefined
}

function isAnthropic(model: LanguageModel): boolean {
  return model.provider.startsWith('anthropic')
}
