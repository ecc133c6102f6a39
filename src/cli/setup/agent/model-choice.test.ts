import { expect, onTestFinished, test, vi } from 'vitest'
import { ModelChoice } from './model-choice.ts'

test('an address stays with its provider, and a context window with its model', async () => {
  vi.stubEnv('ANTHROPIC_API_KEY', 'key')
  onTestFinished(() => void vi.unstubAllEnvs())
  const own = { baseUrl: 'http://127.0.0.1:1/v1', contextWindow: 8_000 }
  const choice = new ModelChoice({ model: 'openai-compatible/a', models: ['anthropic/b'], ...own }, 'a')
  expect(choice.known).toEqual(['openai-compatible/a', 'anthropic/b'])
  await choice.switchTo('anthropic/b')
  expect([choice.id, choice.settings, choice.override.contextWindow]).toEqual(['b', {}, undefined])
  await choice.switchTo('openai-compatible/c')
  expect(choice.settings).toEqual({ baseUrl: own.baseUrl })
  await expect(choice.switchTo('demo')).rejects.toThrow('a chat of its own')
  await choice.switchTo('openai-compatible/a')
  expect([choice.id, choice.settings, choice.override]).toEqual(['a', own, undefined])
})
