import { join } from 'node:path'
import { HttpAgent } from '@ag-ui/client'
import { anthropic } from '@ai-sdk/anthropic'
import { google } from '@ai-sdk/google'
import { openai } from '@ai-sdk/openai'
import {
  tool as aiTool,
  lastAssistantMessageIsCompleteWithToolCalls,
  stepCountIs,
  streamText,
  validateUIMessages,
} from 'ai'
import { describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { Agent, agentTool } from '../../src/exports/core.ts'
import { SqliteStore } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { fromAiTools } from '../../src/exports/tools.ts'
import { fromModelMessages, fromUIMessages, isDiscarded } from '../../src/exports/ui.ts'
import { pack, unpack } from '../../src/store/sql/packed-events.ts'
import { AUTH } from '../server/support.ts'
import { PROVIDERS, startMock } from '../support/mock/index.ts'
import { agentWith, calling, callsOf, eventsOf, tool, until } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { chatWith, ownRoute, servedSession } from './ui-support.ts'

const look = tool('look', () => 'a ledge')
const UP = { name: 'look', args: { where: 'up the north face' } }
const DOWN = { name: 'look', args: { where: 'down' } }
const ofType = (items, wanted) => items.filter(({ type }) => type === wanted)

/** The text that was streamed under each call id. */
function streamedIn(events) {
  const texts = {}
  for (const { callId, text } of ofType(events, 'tool-input-delta')) texts[callId] = (texts[callId] ?? '') + text
  return texts
}

const madeIn = (events) =>
  Object.fromEntries(ofType(events, 'tool-call').map(({ callId, args }) => [callId, JSON.stringify(args)]))

/** Chat Completions chunks, each with one piece of a call. */
const pieces = (...calls) => ({
  lines: [...calls.map((call) => ({ delta: { tool_calls: [call] } })), { delta: {}, finish_reason: 'tool_calls' }].map(
    (choice) => JSON.stringify({ choices: [choice] }),
  ),
})

describe('streamed arguments', () => {
  test.each(PROVIDERS)('add up to those of the call with the same id: %s', async (provider) => {
    const mock = await startMock(provider, [{ calls: [UP, DOWN] }, 'Done.'])
    const events = await eventsOf(new Agent({ model: mock.model, tools: [look] }).run('Look'))
    expect(Object.values(streamedIn(events))).toEqual([UP, DOWN].map(({ args }) => JSON.stringify(args)))
    expect(streamedIn(events)).toEqual(madeIn(events))
  })

  test('have the id that replaces a repeated one, and leave out a {} that the server takes back', async () => {
    const piece = (text) => ({ index: 0, id: 'call_0', function: { name: 'look', arguments: text } })
    const reply = pieces(piece('{}'), piece('{"a"'), piece(':1}'))
    const mock = await startMock('openai-compatible', [reply, reply, 'Done.'])
    const events = await eventsOf(new Agent({ model: mock.model, tools: [look] }).run('Look'))
    expect(Object.values(streamedIn(events))).toEqual(['{"a":1}', '{"a":1}'])
    expect(streamedIn(events)).toEqual(madeIn(events))
  })

  test("of a sub-agent reach a session's readers, and are stored as one event", async () => {
    const mock = await startMock('anthropic', [{ calls: [UP] }, 'Done.'])
    const scout = agentTool(new Agent({ model: mock.model, tools: [look] }), { name: 'scout', description: 'Scouts' })
    const store = new SqliteStore(join(scratchDir(), 'sessions.db'))
    onTestFinished(() => store.close())
    const agent = agentWith([{ calls: [{ name: 'scout', args: { prompt: 'Look' } }] }, 'Done.'], { tools: [scout] })
    const session = await (await startRuntime(agent, { store })).createSession()
    await (await session.prompt('Go')).result
    const stored = (await store.events(session.id, 0)).filter(({ progress }) => progress?.type === 'tool-input-delta')
    expect(Object.values(streamedIn(stored.map(({ progress }) => progress)))).toEqual([JSON.stringify(UP.args)])
    expect([stored.length, pack(stored, []).length, pack(stored, []).flatMap(unpack)]).toEqual([2, 1, stored])
  })

  test('leave no call behind when a stop cuts them, in the messages or in useChat', async () => {
    const mock = await startMock('anthropic', [{ calls: [UP], hold: 3 }, 'Resting.'])
    const { chat, shown, runs } = await ownRoute(
      new Agent({ model: mock.model, tools: [look] }),
      {},
      { sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithToolCalls },
    )
    const sent = chat.sendMessage({ text: 'Look' })
    expect(await shown(({ input }) => input?.where)).toMatchObject({
      state: 'input-streaming',
      input: { where: 'up th' },
    })
    runs[0].stop()
    await sent
    expect([callsOf((await runs[0].result).messages), runs.length]).toEqual([[], 1])
    expect(ofType(chat.lastMessage.parts, 'tool-look').map(isDiscarded)).toEqual([true])
    await validateUIMessages({ messages: chat.messages })
    await chat.sendMessage({ text: 'Rest' })
    expect(mock.requests[1].text).not.toContain('tool_use')
  })

  test('that a retry replaces are marked in useChat, and never go back to the model', async () => {
    const mock = await startMock('anthropic', [
      { calls: [DOWN, DOWN], truncate: true },
      { calls: [UP] },
      'A ledge.',
      'Yes.',
    ])
    const { chat } = await ownRoute(new Agent({ model: mock.model, tools: [look], retryDelayMs: 1 }))
    await chat.sendMessage({ text: 'Look' })
    const parts = ofType(chat.lastMessage.parts, 'tool-look')
    expect([parts.map(isDiscarded), parts[2].input]).toEqual([[true, true, false], UP.args])
    await chat.sendMessage({ text: 'Sure?' })
    mock.assertAppendOnly()
  })

  test('reach AG-UI as they come, and are taken back after a stop', async () => {
    const mock = await startMock('anthropic', [{ text: 'Looking.', calls: [UP], hold: 6 }])
    const { url, post } = await servedSession(new Agent({ model: mock.model, tools: [look] }))
    const agent = new HttpAgent({ url: `${url}/ag-ui`, headers: AUTH })
    agent.addMessage({ id: 'm', role: 'user', content: 'Look' })
    const deltas = []
    await agent.runAgent(
      {},
      { onToolCallArgsEvent: ({ event }) => void (deltas.push(event.delta) && post('/stop', {})) },
    )
    expect(deltas).toEqual(['{"where":"up th'])
    expect([agent.messages.at(-1).content, agent.messages.flatMap(({ toolCalls = [] }) => toolCalls)]).toEqual([
      'Looking.',
      [],
    ])
  })
})

describe("a provider's own tool", () => {
  const PAGE = {
    type: 'web_search_result',
    url: 'https://example.com/',
    title: 'Knots',
    encrypted_content: 'x',
    page_age: null,
  }
  const block = (index, content_block, ...deltas) => [
    { type: 'content_block_start', index, content_block },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ]
  const CALL = block(
    0,
    { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: {} },
    { type: 'input_json_delta', partial_json: '{"query":"knots"}' },
  )
  const RESULT = block(1, { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [PAGE] })
  const TEXT = block(2, { type: 'text', text: '' }, { type: 'text_delta', text: 'A bowline.' })
  const replyOf = (...blocks) => ({
    lines: [
      { type: 'message_start', message: { id: 'msg_1', role: 'assistant', usage: { input_tokens: 1 } } },
      ...blocks.flat(),
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 1 } },
      { type: 'message_stop' },
    ].map((event) => JSON.stringify(event)),
  })
  const searching = () => fromAiTools({ search: anthropic.tools.webSearch_20250305({ maxUses: 2 }) })

  test.each([
    ['anthropic', anthropic.tools.webSearch_20250305({ maxUses: 2 }), { type: 'web_search_20250305', max_uses: 2 }],
    ['openai', openai.tools.webSearch({}), { type: 'web_search' }],
    ['google', google.tools.googleSearch({}), { googleSearch: {} }],
  ])('is sent as the provider defines it: %s', async (provider, search, sent) => {
    const mock = await startMock(provider, ['Hi.'])
    await new Agent({ model: mock.model, tools: fromAiTools({ search }) }).run('Hi').result
    expect(JSON.parse(mock.requests[0].text).tools).toMatchObject([sent])
  })

  test("can be any of a provider's, whatever its schema", () => {
    const tools = Object.entries({ ...anthropic.tools, ...openai.tools, ...google.tools }).map(([name, make]) => [
      name,
      make({}),
    ])
    expect(agentWith([], { tools: fromAiTools(Object.fromEntries(tools)) }).options.tools.length).toBe(tools.length)
  })

  test('has its sources stored and shown once, though the reply was retried, and its result sent back', async () => {
    const reply = replyOf(CALL, RESULT, TEXT)
    const mock = await startMock('anthropic', [{ ...reply, truncate: 8 }, reply, 'Yes.'])
    const { chat, runs } = await ownRoute(new Agent({ model: mock.model, tools: searching(), retryDelayMs: 1 }))
    await chat.sendMessage({ text: 'Which knot?' })
    const source = { url: PAGE.url, title: 'Knots' }
    expect(ofType((await runs[0].result).messages[1].parts, 'source')).toMatchObject([source])
    expect(ofType(chat.lastMessage.parts, 'source-url')).toMatchObject([source])
    expect(ofType(chat.lastMessage.parts, 'tool-search').at(-1)).toMatchObject({
      providerExecuted: true,
      output: [source],
    })
    await chat.sendMessage({ text: 'Sure?' })
    expect(mock.requests[2].text).toContain('web_search_tool_result')
  })

  test('is an error in useChat when it has failed, and goes back to the provider as one', async () => {
    const content = { type: 'web_search_tool_result_error', error_code: 'max_uses_exceeded' }
    const failure = block(1, { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content })
    const mock = await startMock('anthropic', [replyOf(CALL, failure, TEXT), 'Yes.'])
    const { chat } = await ownRoute(new Agent({ model: mock.model, tools: searching() }))
    await chat.sendMessage({ text: 'Which knot?' })
    expect(ofType(chat.lastMessage.parts, 'tool-search')).toMatchObject([
      { state: 'output-error', providerExecuted: true, errorText: expect.stringContaining('max_uses_exceeded') },
    ])
    await validateUIMessages({ messages: chat.messages })
    await chat.sendMessage({ text: 'Sure?' })
    expect(mock.requests[1].body.messages[1].content[1]).toMatchObject({ content })
  })

  test('is still sent when a refused request is made plainer', async () => {
    const refusal = { error: { status: 400, message: 'Images are not supported' } }
    const mock = await startMock('openai', ({ text }) => (text.includes('input_image') ? refusal : 'Yes.'))
    const agent = new Agent({ model: mock.model, tools: fromAiTools({ search: openai.tools.webSearch({}) }) })
    const { text } = await agent.run([{ type: 'file', mediaType: 'image/png', data: 'AAAA' }]).result
    expect([text, JSON.parse(mock.requests.at(-1).text).tools]).toMatchObject(['Yes.', [{ type: 'web_search' }]])
  })

  test.each([
    ['openai-compatible', 'Hi.', 'tool-unsupported'],
    ['anthropic', replyOf(CALL), 'provider-call-unfinished'],
  ])('that %s does not carry out is reported', async (provider, reply, code) => {
    const mock = await startMock(provider, [reply])
    const notice = await until(new Agent({ model: mock.model, tools: searching() }).run('Hi'), 'notice')
    expect([notice.code, notice.message]).toEqual([code, expect.stringContaining('search')])
  })

  test('runs here, under the permissions, if it has an execute', async () => {
    const mock = await startMock('anthropic', [{ calls: [{ name: 'bash', args: { command: 'ls' } }] }, 'Done.'])
    const tools = fromAiTools({ bash: anthropic.tools.bash_20250124({ execute: ({ command }) => `ran ${command}` }) })
    const { messages } = await new Agent({ model: mock.model, tools, permissions: { ask: () => 'allow' } }).run('Go')
      .result
    expect([callsOf(messages)[0].content, JSON.parse(mock.requests[0].text).tools[0].type]).toEqual([
      'ran ls',
      'bash_20250124',
    ])
  })

  test('cannot be named by a rule that would never hold, or be given unconverted', () => {
    const permissions = { rules: [{ action: 'ask', tool: 'search' }] }
    expect(() => agentWith([], { tools: searching(), permissions })).toThrow(/no permission rule can hold it back/)
    expect(() => agentWith([], { tools: [openai.tools.webSearch({})] })).toThrow(/fromAiTools/)
  })
})

describe('providerOptions on a part of a prompt', () => {
  const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral', ttl: '1h' } } }

  test('pass the server and the store, and are sent with every later request', async () => {
    const mock = await startMock('anthropic', ['Read.', 'Yes.'])
    const { post, session } = await servedSession(new Agent({ model: mock.model }))
    const finished = until(session.events(), 'finish')
    expect((await post('/prompt', { parts: [{ type: 'text', text: 'The manual', providerOptions }] })).status).toBe(202)
    await finished
    await (await session.prompt('Sure?')).result
    expect(JSON.parse(mock.requests[1].text).messages[0].content[0].cache_control).toEqual({
      type: 'ephemeral',
      ttl: '1h',
    })
  })

  test.each([[{ openai: 'low' }], [[]], [{ openai: { n: 1n } }]])(
    'are refused if they are malformed (%#)',
    async (wrong) => {
      const { error } = await agentWith([]).run([{ type: 'text', text: 'Hi', providerOptions: wrong }]).result
      expect([error.code, error.message]).toEqual([
        'invalid-input',
        expect.stringContaining('providerOptions of part 0'),
      ])
    },
  )
})

describe("a tool's output in useChat", () => {
  const inputSchema = z.object({})
  const tools = fromAiTools({
    plain: aiTool({ inputSchema, execute: () => ({ metres: 3 }) }),
    worded: aiTool({
      inputSchema,
      execute: () => ({ metres: 3 }),
      toModelOutput: () => ({ type: 'text', value: 'High.' }),
    }),
    alike: aiTool({ inputSchema, execute: () => [{ type: 'text', text: 'Not content.' }] }),
  })
  const VALUES = [{ metres: 3 }, { metres: 3 }, [{ type: 'text', text: 'Not content.' }], 'a ledge']
  const outputsIn = ({ parts }) => parts.flatMap(({ toolCallId, output }) => (toolCallId ? [output] : []))
  const script = [calling('plain', 'worded', 'alike', 'look'), 'Done.', 'Yes.']

  test.each([
    [undefined, ['{"metres":3}', 'High.', JSON.stringify(VALUES[2]), 'a ledge']],
    ['details', VALUES],
  ])('with toolOutput %s comes back as the content that the model read', async (toolOutput, outputs) => {
    const model = scriptedModel(script)
    const { chat } = await ownRoute(new Agent({ model, tools: [...tools, look] }), { toolOutput })
    await chat.sendMessage({ text: 'Measure' })
    expect(outputsIn(chat.lastMessage)).toEqual(outputs)
    await chat.sendMessage({ text: 'Sure?' })
    expect(model.requests[2].prompt.slice(0, 3)).toEqual(model.requests[1].prompt)
  })

  test("is chosen in the query on Belay's server", async () => {
    const { url } = await servedSession(agentWith(script, { tools: [...tools, look] }))
    const { chat } = chatWith({ api: `${url}/chat?toolOutput=details`, headers: AUTH })
    await chat.sendMessage({ text: 'Measure' })
    expect(outputsIn(chat.lastMessage)).toEqual(VALUES)
  })
})

describe('fromModelMessages', () => {
  const call = (toolCallId) => ({ type: 'tool-call', toolCallId, toolName: 'look', input: {} })
  const result = (toolCallId, output) => ({ type: 'tool-result', toolCallId, toolName: 'look', output })

  test.each(PROVIDERS)('goes on with a conversation that streamText began: %s', async (provider) => {
    const mock = await startMock(provider, [{ text: 'Looking.', calls: [UP] }, 'A ledge.', 'Yes.'])
    const tools = { look: aiTool({ inputSchema: z.object({ where: z.string() }), execute: () => ({ metres: 345 }) }) }
    const prompt = [{ role: 'user', content: 'Look' }]
    const providerOptions = { openai: { store: false } }
    const { messages } = await streamText({
      model: mock.model,
      tools,
      messages: prompt,
      providerOptions,
      stopWhen: stepCountIs(2),
    }).response
    const history = fromModelMessages(JSON.parse(JSON.stringify([...prompt, ...messages])))
    const { text } = await new Agent({ model: mock.model, tools: fromAiTools(tools) }).run('Sure?', { history }).result
    expect([text, mock.requests.length]).toEqual(['Yes.', 3])
    expect(mock.requests[2].text).toMatch(/Looking\..*north face.*345.*A ledge\..*Sure\?/)
  })

  test('keeps each kind of outcome, and never runs a call that has none, approved or not', async () => {
    const approval = (id, approved) => [
      { type: 'tool-approval-request', approvalId: id, toolCallId: id },
      { type: 'tool-approval-response', approvalId: id, approved, reason: 'Because.' },
    ]
    const [[askYes, yes], [askNo, no]] = [approval('yes', true), approval('no', false)]
    const image = { mediaType: 'image/png', data: 'AAAA' }
    const results = [
      result('bad', { type: 'error-json', value: { e: 1 } }),
      result('seen', { type: 'content', value: [{ type: 'image-data', ...image }] }),
    ]
    const history = fromModelMessages([
      { role: 'user', content: 'Look' },
      { role: 'assistant', content: [...['bad', 'seen', 'yes', 'no', 'lost'].map(call), askYes, askNo] },
      { role: 'tool', content: [...results, yes, no] },
    ])
    const { messages } = await agentWith(['Hm.'], { tools: [look] }).run(undefined, { history }).result
    expect(callsOf(messages)).toMatchObject([
      { status: 'failed', content: '{"e":1}' },
      { status: 'succeeded', content: [{ type: 'image', ...image }] },
      { status: 'aborted' },
      { status: 'denied', content: expect.stringContaining('Because.') },
      { status: 'aborted' },
    ])
  })

  test('says that a call whose approval was never answered did not run', () => {
    const asked = { type: 'tool-approval-request', approvalId: 'a', toolCallId: 'c' }
    expect(callsOf(fromModelMessages([{ role: 'assistant', content: [call('c'), asked] }]))).toMatchObject([
      { status: 'skipped', content: expect.stringContaining('did not run') },
    ])
  })

  test('keeps each result where a server repeated its call ids or left them out, as fromUIMessages does', async () => {
    const step = (id, ...values) => [
      { role: 'assistant', content: values.map(() => call(id)) },
      { role: 'tool', content: values.map((value) => result(id, { type: 'text', value })) },
    ]
    const lost = { role: 'assistant', content: [call('call_0')] }
    const steps = [lost, ...step('call_0', 'one'), ...step('call_0', 'two', 'three'), ...step('', 'four')]
    const ofModel = fromModelMessages([{ role: 'user', content: 'Look' }, ...steps])
    expect(callsOf(ofModel).map(({ content }) => content)).toEqual([
      expect.stringContaining('interrupted'),
      ...['one', 'two', 'three', 'four'],
    ])
    const turn = [
      { role: 'user', parts: [{ type: 'text', text: 'Look' }] },
      { role: 'assistant', parts: [{ type: 'tool-look', toolCallId: '0', state: 'output-available', output: 'one' }] },
    ]
    for (const history of [ofModel, fromUIMessages([...turn, ...turn])]) {
      const mock = await startMock('anthropic', ['Yes.'])
      await new Agent({ model: mock.model, tools: [look] }).run('Sure?', { history }).result
      expect(mock.requests.map(({ refused }) => refused)).toEqual([undefined])
    }
  })

  test("goes by an image's bytes where its type says otherwise, as the AI SDK does", () => {
    const content = ['image/*', 'image/png'].map((mediaType) => ({ type: 'image', image: '/9j/', mediaType }))
    const [{ parts }] = fromModelMessages([{ role: 'user', content }])
    expect(parts.map(({ mediaType }) => mediaType)).toEqual(['image/jpeg', 'image/jpeg'])
  })

  test("takes files in every form, and puts a message's options on its last part", () => {
    const content = [
      { type: 'image', image: Buffer.from([0xff, 0xd8, 0xff]) },
      { type: 'image', image: 'data:image/webp;base64,AAAA' },
      {
        type: 'file',
        mediaType: 'application/pdf',
        data: new URL('https://example.com/a.pdf'),
        providerOptions: { p: { a: 1 } },
      },
    ]
    expect(fromModelMessages([{ role: 'user', content, providerOptions: { p: { b: 2 } } }])[0].parts).toMatchObject([
      { mediaType: 'image/jpeg', data: '/9j/' },
      { mediaType: 'image/webp', data: 'AAAA' },
      { data: 'https://example.com/a.pdf', providerMetadata: { p: { a: 1, b: 2 } } },
    ])
  })

  test.each([
    [{ role: 'system', content: 'Be brief.' }, /messages.0.role: .*belongs to the Agent/],
    [{ role: 'user', parts: [] }, /messages.0.content/],
    [{ role: 'user', content: [call('c')] }, /a user message cannot have a tool-call/],
    [{ role: 'user', content: [{ type: 'image', image: 'file:///a.png' }] }, /http\(s\) URL/],
    [{ role: 'user', content: [{ type: 'image', image: Buffer.from('a').toJSON() }] }, /image: must be bytes/],
    [{ role: 'tool', content: [result('c', { type: 'text', value: '' })] }, /no call before this result/],
  ])('refuses a bad message by name (%#)', (message, expected) => {
    expect(() => fromModelMessages([message])).toThrow(expected)
  })
})
