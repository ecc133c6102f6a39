import { describe, expect, test } from 'vitest'
import { assertExtends, brokenRule, PROVIDERS, startMock, USAGE } from './index.ts'

const user = (text) => ({ role: 'user', content: [{ type: 'text', text }] })
const tools = [{ type: 'function', name: 'look', inputSchema: { type: 'object', properties: {} } }]
const providerOptions = { openai: { store: false } }
const calls = [1, 2].map((n) => ({ name: 'look', args: { n } }))

async function ask(mock, prompt) {
  const { stream } = await mock.model.doStream({ prompt, tools, providerOptions })
  return read(stream)
}

async function read(stream) {
  const parts = []
  for await (const part of stream) parts.push(part)
  return parts
}

/** A valid second request, made by the provider's package alone: reasoning, text, two calls and their results. */
async function secondRequest(provider) {
  const mock = await startMock(provider, [{ reasoning: 'Think', text: 'Looking', calls }, 'Done'])
  const parts = await ask(mock, [user('Hi')])
  const metadata = (type) =>
    parts.findLast((part) => part.type.startsWith(type) && part.providerMetadata)?.providerMetadata
  const made = parts.filter((part) => part.type === 'tool-call')
  const content = [
    { type: 'reasoning', text: 'Think', providerOptions: metadata('reasoning') },
    { type: 'text', text: 'Looking', providerOptions: metadata('text') },
    ...made.map((call) => ({ ...call, input: JSON.parse(call.input), providerOptions: call.providerMetadata })),
  ]
  const output = { type: 'text', value: 'Seen' }
  const results = made.map(({ toolCallId, toolName }) => ({ type: 'tool-result', toolCallId, toolName, output }))
  await ask(mock, [user('Hi'), { role: 'assistant', content }, { role: 'tool', content: results }])
  return { mock, parts, body: structuredClone(mock.requests[1].body) }
}

describe.each(PROVIDERS)('the %s mock', (provider) => {
  test('streams a reply that the real package reads, and accepts it back', async () => {
    const { mock, parts } = await secondRequest(provider)
    const joined = (type) => parts.flatMap((part) => (part.type === type ? part.delta : [])).join('')
    expect([joined('reasoning-delta'), joined('text-delta')]).toEqual(['Think', 'Looking'])
    expect(parts.filter((part) => part.type === 'tool-call').map((call) => call.input)).toEqual(['{"n":1}', '{"n":2}'])
    expect(parts.at(-1).usage).toMatchObject({
      inputTokens: { total: USAGE.input, cacheRead: USAGE.cached },
      outputTokens: { total: USAGE.output },
    })
    mock.assertAppendOnly()
    expect(await mock.requests[0].closed).toMatchObject({ byClient: false })
  })

  test('answers 400 to a broken history', async () => {
    const mock = await startMock(provider, ['Unused'])
    const prompt = [user('Hi'), { ...user('Hello'), role: 'assistant' }]
    await expect(ask(mock, prompt)).rejects.toMatchObject({
      statusCode: 400,
      message: expect.stringMatching(/must end on/),
    })
    expect(() => mock.assertAppendOnly()).toThrow(/refused/)
  })

  test('notices a request that rewrites the one before', async () => {
    const { mock, body } = await secondRequest(provider)
    const rewritten = JSON.parse(JSON.stringify(body).replace('"Hi"', '"Ho"'))
    expect(() => assertExtends(provider, mock.requests[0].body, rewritten)).toThrow()
    expect(() => assertExtends(provider, body, { ...body, tools: [] })).toThrow()
  })

  test('holds a reply, and sees the client hang up', async () => {
    const mock = await startMock(provider, [{ text: 'Hm', hold: true }])
    const controller = new AbortController()
    const { stream } = await mock.model.doStream({ prompt: [user('Hi')], abortSignal: controller.signal })
    const reading = read(stream).catch(() => {})
    await mock.requests[0].held
    controller.abort()
    await reading
    expect(await mock.requests[0].closed).toMatchObject({ byClient: true })
  })
})

const UNANSWERED = /exactly one result/
const text = (text) => ({ type: 'text', text })

// Each breaks the valid second request in one way.
const BROKEN = {
  anthropic: [
    ['a call without a result', UNANSWERED, (b) => b.messages[2].content.pop()],
    ['a result given twice', UNANSWERED, (b) => b.messages[2].content.push(b.messages[2].content[1])],
    ['a result without its call', UNANSWERED, (b) => b.messages[1].content.pop()],
    ['a message before the results', UNANSWERED, (b) => b.messages.splice(2, 0, user('Wait'))],
    ['text before the results', /come first/, (b) => b.messages[2].content.unshift(text('Wait'))],
    ['an empty message', /empty/, (b) => b.messages.push({ role: 'user', content: [] })],
    ['a blank block', /blank/, (b) => b.messages[2].content.push(text('\n\n'))],
    ['unsigned thinking', /signature/, (b) => delete b.messages[1].content[0].signature],
    ['shortened thinking', /whole/, (b) => Object.assign(b.messages[1].content[0], { thinking: 'Th' })],
    ['thinking under another system prompt', /has changed/, (b) => Object.assign(b, { system: [text('New')] })],
    ['thinking under other tools', /has changed/, (b) => b.tools.pop()],
    ['thinking after a changed message', /has changed/, (b) => b.messages[0].content.push(text('More'))],
    [
      'a search without its result',
      UNANSWERED,
      (b) => b.messages[1].content.push({ type: 'server_tool_use', id: 's' }),
    ],
    ['arguments that are no object', /object/, (b) => Object.assign(b.messages[1].content[2], { input: '{"n' })],
  ],
  openai: [
    ['a call without a result', UNANSWERED, (b) => b.input.pop()],
    ['a result given twice', UNANSWERED, (b) => b.input.push(b.input.at(-1))],
    ['a result without its call', UNANSWERED, (b) => b.input.splice(4, 1)],
    ['a message before the results', UNANSWERED, (b) => b.input.splice(5, 0, b.input[0])],
    ['an empty message', /empty/, (b) => b.input.push({ role: 'user', content: [] })],
    ['reasoning without what it led to', /led to/, (b) => b.input.splice(2, 1)],
    ['an item without its reasoning', /without its reasoning/, (b) => b.input.splice(1, 1)],
    ['an id from a cut-off response', /unknown/, (b) => Object.assign(b.input[1], { id: 'rs_cut' })],
    ['reasoning that is not encrypted', /encrypted/, (b) => delete b.input[1].encrypted_content],
    ['a reference to an unstored item', /not kept/, (b) => Object.assign(b.input[2], { type: 'item_reference' })],
  ],
  google: [
    ['a call without a result', UNANSWERED, (b) => b.contents[2].parts.pop()],
    ['a result without its call', UNANSWERED, (b) => b.contents[1].parts.pop()],
    ['split responses', UNANSWERED, (b) => b.contents.push({ role: 'user', parts: [b.contents[2].parts.pop()] })],
    ['an empty message', /empty/, (b) => b.contents.push({ role: 'user', parts: [{ text: '' }] })],
    ['a lost signature', /lacks/, (b) => delete b.contents[1].parts[2].thoughtSignature],
    ['a changed signature', /changed/, (b) => Object.assign(b.contents[1].parts[2], { thoughtSignature: 'x' })],
    ['a signature on the second call', /only the first/, (b) => b.contents[1].parts.fill(b.contents[1].parts[2], 3)],
  ],
  'openai-compatible': [
    ['a call without a result', UNANSWERED, (b) => b.messages.pop()],
    ['a result given twice', UNANSWERED, (b) => b.messages.push(b.messages.at(-1))],
    ['a result without its call', UNANSWERED, (b) => b.messages[1].tool_calls.pop()],
    ['a message before the results', UNANSWERED, (b) => b.messages.splice(2, 0, b.messages[0])],
    ['an empty message', /empty/, (b) => b.messages.push({ role: 'assistant', content: '' }, b.messages[0])],
  ],
}

describe.each(Object.keys(BROKEN))('the %s rules', (provider) => {
  test.each(BROKEN[provider])('refuse %s', async (_, rule, damage) => {
    const { body } = await secondRequest(provider)
    expect(brokenRule(provider, body)).toBeUndefined()
    damage(body)
    expect(brokenRule(provider, body)).toMatch(rule)
  })
})
