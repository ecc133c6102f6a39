import { setImmediate as nextTurn } from 'node:timers/promises'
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

const chat = (finish_reason, content = 'Half') => ({
  lines: lines({ choices: [{ delta: { content }, finish_reason }] }),
})
const gemini = (finishReason) => ({
  lines: lines({ candidates: [{ content: { parts: [{ text: 'Half' }] }, finishReason }] }),
})

test.each([
  ...['error', 'insufficient_system_resource', 'network_error', 'abort'].map((raw) => ['openai-compatible', raw, chat]),
  ...['MALFORMED_RESPONSE', 'UNEXPECTED_TOOL_CALL', 'MISSING_THOUGHT_SIGNATURE'].map((raw) => ['google', raw, gemini]),
])('%s finishing with %s is retried, and then fails', async (provider, raw, reply) => {
  const { model, requests } = await startMock(provider, () => reply(raw))
  const result = await new Agent({ model, maxRetries: 1, retryDelayMs: 0 }).run('Go').result
  expect(result).toMatchObject({ status: 'failed', text: 'Half', error: { code: 'reply-failed' } })
  expect([result.error.message, requests.length]).toEqual([expect.stringContaining(raw), 2])
})

/** A model whose stream repeats `chunks` until it is cancelled. */
function endlessModel(chunks) {
  const cancel = vi.fn()
  async function pull(controller) {
    await nextTurn()
    for (const chunk of chunks) controller.enqueue(chunk)
  }
  const doStream = vi.fn(async () => ({ stream: new ReadableStream({ pull, cancel }) }))
  return { model: { specificationVersion: 'v3', provider: 'endless', modelId: 'one', doStream }, cancel, doStream }
}

const delta = 'again '.repeat(10_000)

test.each([
  ['text', [{ type: 'text-delta', id: '0', delta }], 1_020_000],
  ['reasoning', [{ type: 'reasoning-delta', id: '0', delta }], 0],
  ['arguments', [{ type: 'tool-input-delta', id: '0', delta }], 0],
  ['calls', Array(500).fill({ type: 'tool-call', toolCallId: 'c', toolName: 'look', input: '{}' }), 0],
])('a reply with endless %s is cut off, keeps its text, and runs nothing', async (_, chunks, length) => {
  const { model, cancel, doStream } = endlessModel(chunks)
  const execute = vi.fn()
  const { error, text } = await new Agent({ model, tools: [tool('look', execute)] }).run('Go').result
  expect(error).toMatchObject({ code: 'reply-too-long', message: expect.stringContaining('1000000 characters') })
  expect(text).toHaveLength(length)
  expect([doStream, cancel, execute].map(({ mock }) => mock.calls.length)).toEqual([1, 1, 0])
})

test('maxOutputTokens raises the limit on a reply', async () => {
  const { model } = endlessModel([{ type: 'text-delta', id: '0', delta }])
  const { text } = await new Agent({ model, modelOptions: { maxOutputTokens: 200_000 } }).run('Go').result
  expect(text).toHaveLength(1_620_000)
})

test.each([
  { type: 'raw', rawValue: { type: 'ping' } },
  { type: 'text-delta', id: '0', delta: '' },
])('a reply that is only %j for ever has stalled', async (chunk) => {
  const { model } = endlessModel([chunk])
  const { error } = await new Agent({ model, stallTimeoutMs: 30, maxRetries: 0 }).run('Go').result
  expect(error.code).toBe('stream-stalled')
})
