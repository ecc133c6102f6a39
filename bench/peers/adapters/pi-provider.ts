// The mock as a pi-ai custom provider, for both pi adapters.
import type { createModels, createProvider, Model } from '@earendil-works/pi-ai'
import type { openAICompletionsApi } from '@earendil-works/pi-ai/api/openai-completions.lazy'

/** Passed in because the two runtimes pin different versions of pi-ai. */
export interface PiAi {
  createModels: typeof createModels
  createProvider: typeof createProvider
  openAICompletionsApi: typeof openAICompletionsApi
}

export function mockModels(baseUrl: string, { createModels, createProvider, openAICompletionsApi }: PiAi) {
  const model: Model<'openai-completions'> = {
    id: 'mock',
    name: 'mock',
    api: 'openai-completions',
    provider: 'mock',
    baseUrl,
    reasoning: false,
    input: ['text'],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    // Large enough that compaction never starts.
    contextWindow: 10_000_000,
    maxTokens: 1_000_000,
  }
  const auth = { apiKey: { name: 'mock', resolve: async () => ({ auth: { apiKey: 'mock' } }) } }
  const models = createModels()
  models.setProvider(createProvider({ id: 'mock', auth, models: [model], api: openAICompletionsApi() }))
  return { model, models }
}
