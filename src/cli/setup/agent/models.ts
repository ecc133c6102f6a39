import type { LanguageModelV3 } from '@ai-sdk/provider'
import { BelayError } from '../../../messages/index.ts'
import { UsageError } from '../../exit.ts'

interface Provider {
  keyVariable: string
  /** The user's own server: it needs an address, and may need no key. */
  selfHosted?: true
  load(id: string, settings: { apiKey?: string; baseURL?: string }): Promise<LanguageModelV3>
}

const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    keyVariable: 'ANTHROPIC_API_KEY',
    load: async (id, settings) => (await import('@ai-sdk/anthropic')).createAnthropic(await patient(settings))(id),
  },
  openai: {
    keyVariable: 'OPENAI_API_KEY',
    load: async (id, settings) => (await import('@ai-sdk/openai')).createOpenAI(await patient(settings)).responses(id),
  },
  google: {
    keyVariable: 'GOOGLE_GENERATIVE_AI_API_KEY',
    load: async (id, settings) =>
      (await import('@ai-sdk/google')).createGoogleGenerativeAI(await patient(settings))(id),
  },
  'openai-compatible': {
    keyVariable: 'OPENAI_COMPATIBLE_API_KEY',
    selfHosted: true,
    async load(model, { apiKey, baseURL = '' }) {
      return (await import('../../../integrations/chat-completions/index.ts')).chatCompletions({
        model,
        apiKey,
        baseURL,
      })
    },
  },
}

/** Adds a `fetch` that leaves it to the stall timeout how long a model may be silent. */
async function patient<Settings>(settings: Settings): Promise<Settings & { fetch: typeof fetch }> {
  return { ...settings, fetch: (await import('./fetch.ts')).fetchWithoutTimeouts() }
}

/** The model for `PROVIDER/ID`, or for `demo`. Only the chosen provider's package is loaded. */
export async function loadModel(spec: string, baseURL: string | undefined): Promise<LanguageModelV3> {
  if (spec === 'demo') return (await import('../../demo/model.ts')).demoModel()

  const [name = '', ...rest] = spec.split('/')
  const id = rest.join('/')
  const provider = Object.hasOwn(PROVIDERS, name) ? PROVIDERS[name] : undefined
  if (!provider || !id) {
    const names = Object.keys(PROVIDERS).join(', ')
    throw new UsageError(`"${spec}" names no model. Use --model PROVIDER/ID, where PROVIDER is one of ${names}.`)
  }
  if (baseURL === undefined && provider.selfHosted) {
    throw new UsageError(`${name} needs your server's address, such as --base-url http://localhost:11434/v1.`)
  }
  if (baseURL !== undefined && !(/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL))) {
    throw new UsageError(`--base-url must be an http:// or https:// address, and "${baseURL}" is not.`)
  }
  const apiKey = process.env[provider.keyVariable]?.trim() || undefined
  if (!apiKey && !provider.selfHosted) {
    throw new BelayError('missing-key', `${spec} needs a key. Set ${provider.keyVariable}.`)
  }
  return provider.load(id, { apiKey, baseURL })
}
