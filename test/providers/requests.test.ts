import { createAnthropic } from '@ai-sdk/anthropic'
import { describe, expect, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { partsOf } from '../../src/messages/index.ts'
import { PROVIDERS } from '../support/mock/index.ts'
import { setUp } from './support.ts'

const THINKING = { reasoning: 'A private thought.', text: 'Looking.', calls: [{ name: 'look' }, { name: 'look' }] }
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='
const IMAGE = { mediaType: 'image/png', data: PIXEL }

describe.each(PROVIDERS)('%s', (provider) => {
  test('reasoning goes back under the same system prompt, and under another only if nothing binds it', async () => {
    const { mock, agent, tools } = await setUp(provider, [THINKING])
    const { messages } = await agent.run('Go').result
    expect(mock.requests[1].text).toContain(THINKING.reasoning)

    const other = new Agent({ model: mock.model, system: 'Be thorough.', tools })
    expect(await other.run('More', { history: messages }).result).toMatchObject({ status: 'completed' })
    expect(mock.requests[2].text.includes(THINKING.reasoning)).toBe(provider === 'openai-compatible')
  })

  test.each(PROVIDERS.filter((other) => other !== provider))('a conversation moves on to %s', async (other) => {
    const { agent } = await setUp(provider, [THINKING])
    const { goOn } = await setUp(other, [])
    const next = await goOn(await agent.run('Go').result)
    expect(next.text).toContain('result 2')
    expect(next.text).not.toContain(THINKING.reasoning)
  })

  test("the user's images and a tool's reach the model as images", async () => {
    const execute = () => ({ content: [{ type: 'image', ...IMAGE }] })
    const tools = [{ name: 'look', description: 'Looks', parameters: { type: 'object' }, execute }]
    const { mock, agent, goOn } = await setUp(provider, [{ calls: [{ name: 'look' }] }], { tools })
    const result = await agent.run([{ type: 'file', ...IMAGE }]).result
    const asImage = new RegExp(`("data":"|"data:image/png;base64,)${PIXEL}"`, 'g')
    expect(mock.requests.map(({ text }) => text.match(asImage).length)).toEqual([1, 2])
    await goOn(result)
  })

  test('arguments nested 3,000 deep fail their call, and those that a history holds are not sent', async () => {
    const args = `{"a":${'['.repeat(3_000)}${']'.repeat(3_000)}}`
    const { agent, ran, goOn } = await setUp(provider, [{ calls: [{ name: 'look', args }] }])
    const result = await agent.run('Go').result
    const [call] = partsOf(result.messages[1], 'tool')
    expect(call).toMatchObject({ status: 'failed', content: expect.stringContaining('limit of 100 levels') })
    expect(ran).toEqual([])
    call.args = JSON.parse(args)
    await goOn(result)
  })

  test.each([
    ['multi_tool_use.parallel', 'multi_tool_use_parallel'],
    ['x'.repeat(200), 'x'.repeat(64)],
  ])('the invented name %s goes back as %s', async (name, sent) => {
    const { agent, goOn } = await setUp(provider, [{ calls: [{ name }] }])
    expect((await goOn(await agent.run('Go').result)).text).toContain(`"name":"${sent}"`)
  })

  // Gemini sends arguments as an object, never as text.
  test.each(provider === 'google' ? [] : ['{"path": oops}', '[1]'])(
    'the arguments %s fail their call',
    async (args) => {
      const { agent, ran, goOn } = await setUp(provider, [{ calls: [{ name: 'look', args }] }])
      const result = await agent.run('Go').result
      expect(partsOf(result.messages[1], 'tool')).toMatchObject([{ status: 'failed' }])
      expect(ran).toEqual([])
      await goOn(result)
    },
  )
})

test('Anthropic is asked to cache, beside the options of the user', async () => {
  const providerOptions = { anthropic: { metadata: { userId: 'u1' } } }
  const modelOptions = { temperature: 0.5, maxOutputTokens: 99, headers: { 'x-team': 'a' }, providerOptions }
  const { mock, agent } = await setUp('anthropic', [], { modelOptions })
  await agent.run('Go').result
  expect(mock.requests[0]).toMatchObject({
    headers: { 'x-team': 'a' },
    body: { cache_control: { type: 'ephemeral' }, metadata: { user_id: 'u1' }, temperature: 0.5, max_tokens: 99 },
  })
})

test.each(['vertex.anthropic.messages', 'bedrock.anthropic.messages'])(
  '%s gets cache marks on its messages',
  async (provider) => {
    const { mock, tools } = await setUp('anthropic', [{ calls: [{ name: 'look' }] }])
    // The packages for Vertex and Bedrock make the model of Anthropic's package, under these names.
    const model = createAnthropic({ baseURL: mock.url, apiKey: 'key', name: provider })(mock.modelId)
    await new Agent({ model, system: 'Be brief.', tools }).run('Go').result
    mock.assertAppendOnly()
    const { body, text } = mock.requests[1]
    const marked = { cache_control: { type: 'ephemeral' } }
    expect(body).toMatchObject({ system: [marked], messages: [{}, {}, { content: [marked] }] })
    expect(text.match(/cache_control/g)).toHaveLength(2)
  },
)

test('the Responses API is told that tools are not strict', async () => {
  const { mock, agent } = await setUp('openai', [])
  await agent.run('Go').result
  expect(mock.requests[0].body.tools).toMatchObject([{ name: 'look', strict: false }])
})

test.each([
  ['anthropic', '"signature":"sig_'],
  ['openai', '"encrypted_content":"enc_'],
])('%s gets its signed reasoning back even when it has no text', async (provider, signature) => {
  const { mock, agent } = await setUp(provider, [{ ...THINKING, reasoning: '' }])
  await agent.run('Go').result
  mock.assertAppendOnly()
  expect(mock.requests[1].text).toContain(signature)
})

test('ids that a local server repeats, or that Anthropic would refuse, do not break the conversation', async () => {
  const call = { index: 0, id: 'functions.look:0', type: 'function', function: { name: 'look', arguments: '' } }
  const lines = [JSON.stringify({ choices: [{ delta: { tool_calls: [call] }, finish_reason: 'stop' }] })]
  const { agent, ran } = await setUp('openai-compatible', [{ lines }, { lines }])
  const result = await agent.run('Go').result
  expect(ran).toEqual([{}, {}])
  expect(result.usage.incomplete).toBe(true)
  await (await setUp('anthropic', [])).goOn(result)
})

test.each([
  [Number.POSITIVE_INFINITY, true],
  [3, false],
])('a search that Anthropic runs goes back with its result or not at all (%s events)', async (truncate, sent) => {
  const blocks = [
    { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'belay' } },
    { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] },
  ]
  const lines = [
    { type: 'message_start', message: { usage: { input_tokens: 1 } } },
    ...blocks.flatMap((content_block, index) => [
      { type: 'content_block_start', index, content_block },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  ].map((event) => JSON.stringify(event))
  const { agent, goOn } = await setUp('anthropic', [{ lines, truncate }], { maxRetries: 0 })
  const next = await goOn(await agent.run('Go').result)
  expect(next.text.includes('srvtoolu_1')).toBe(sent)
})
