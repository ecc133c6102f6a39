import { expect, test, vi } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { PROVIDERS, startMock } from '../support/mock/index.ts'
import { callsOf, tool } from '../support/runs.ts'

const lines = (...events) => events.map((event) => JSON.stringify(event))

test.each([{ error: 'no tools here' }, { detail: 'no tools here' }, [{ message: 'no tools here' }]])(
  "a server's own words reach the user from a body like %j",
  async (body) => {
    const { model } = await startMock('openai-compatible', [{ error: { status: 400, body } }])
    expect((await new Agent({ model }).run('Go').result).error.message).toContain('no tools here')
  },
)

test('a call that the token limit cut off before its input does not run', async () => {
  const cut = lines(
    { type: 'message_start', message: { id: 'm', usage: { input_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'tool_use', id: 'c', name: 'clean', input: {} } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'max_tokens' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  )
  const { model } = await startMock('anthropic', [{ lines: cut }, 'Sorry'])
  const execute = vi.fn()
  const result = await new Agent({ model, tools: [tool('clean', execute)] }).run('Go').result
  expect(callsOf(result.messages)).toMatchObject([
    { status: 'failed', content: expect.stringContaining('token limit') },
  ])
  expect([result.status, execute.mock.calls]).toEqual(['completed', []])
})

test('a reply that the provider ends with an error names that reason, and is counted', async () => {
  const usageMetadata = { promptTokenCount: 7, candidatesTokenCount: 0 }
  const { model } = await startMock('google', [
    { lines: lines({ candidates: [{ finishReason: 'MALFORMED_FUNCTION_CALL' }], usageMetadata }) },
  ])
  const { error, usage } = await new Agent({ model, maxRetries: 0 }).run('Go').result
  expect([error.code, usage.inputTokens]).toEqual(['reply-failed', 7])
  expect(error.message).toContain('MALFORMED_FUNCTION_CALL')
})

test.each(PROVIDERS)('%s takes toolChoice as a string', async (provider) => {
  const { model, requests } = await startMock(provider, ['Hi'])
  await new Agent({ model, tools: [tool('look', () => '')], modelOptions: { toolChoice: 'required' } }).run('Go').result
  expect(requests[0].text).toMatch(/"(required|any|ANY)"/)
})
