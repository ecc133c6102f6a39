import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { Agent } from '../../src/exports/core.ts'
import { partsOf } from '../../src/messages/index.ts'
import { MemoryStore } from '../../src/store/index.ts'
import { assertExtends, PROVIDERS, type Provider, type Reply, startMock } from '../support/mock/index.ts'
import { startSession } from '../support/sessions.ts'
import { watch } from './support.ts'

/** Only the header of a PNG, which is all that says its size. */
function png(width: number, height = 1) {
  const bytes = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ', 'base64')
  bytes.writeUInt32BE(width, 16)
  bytes.writeUInt32BE(height, 20)
  return { mediaType: 'image/png', data: bytes.toString('base64') }
}

const file = (filename: string, content: object) => ({ type: 'file', filename, ...content })
const tool = (name: string, parameters: object = { type: 'object' }, execute = () => 'Seen') => ({
  name,
  description: 'Looks',
  parameters,
  execute,
})
const camera = (shoot: () => object) => tool('look', undefined, () => ({ content: [{ type: 'image', ...shoot() }] }))
const refuse = (message: string, status = 400): Reply => ({ error: { status, message } })
const LOOK = { calls: [{ name: 'look' }] }

// Rules that a server may have beyond those of its mock. Each gives a refusal, or nothing.
const textOnly =
  (reply = refuse('This model does not support image input')) =>
  ({ text }) =>
    text.includes('iVBOR') && reply
const alternating =
  (reply = refuse('Conversation roles must alternate')) =>
  ({ body: { messages } }) =>
    messages.some(({ role }, at) => role === 'user' && ['user', 'tool'].includes(messages[at - 1]?.role)) && reply
const without =
  (word: string, message: string) =>
  ({ text }) =>
    text.includes(word) && refuse(message)

/** A conversation with a server that has `rules`. Each prompt gets a copy of the history, as another process would. */
async function converse(provider: Provider, { rules = [], replies = [], history = [], ...options }) {
  const script = [...replies]
  const accepted = []
  const mock = await startMock(provider, (request) => {
    const refusal = rules.map((rule) => rule(request)).find(Boolean)
    if (refusal) return refusal
    accepted.push(request)
    return script.shift() ?? 'Done'
  })
  const agent = new Agent({ model: mock.model, system: 'Be brief.', ...options })
  let messages = history

  async function say(input) {
    const [before, sent] = [structuredClone(messages), mock.requests.length]
    const run = agent.run(input, { history: JSON.parse(JSON.stringify(messages)) })
    const events = []
    for await (const event of run) events.push(event)
    const result = await run.result
    messages = result.messages
    expect(messages.slice(0, before.length)).toEqual(before)
    const notices = events.filter(({ type }) => type === 'notice').map(({ message }) => message)
    return { ...result, events, notices, requests: mock.requests.length - sent, sent: accepted.at(-1)?.text }
  }

  /** Expects the next prompt to need one request, which begins with the last one. */
  async function expectSettled() {
    const last = accepted.at(-1)
    expect(await say('Go on')).toMatchObject({ status: 'completed', notices: [], requests: 1 })
    assertExtends(provider, last.body, accepted.at(-1).body)
  }

  return { mock, agent, say, expectSettled }
}

const UNANSWERED = [
  { id: 'm', role: 'user', createdAt: 0, parts: [{ id: 'p', type: 'text', text: 'Stopped at once' }] },
]

describe('files', () => {
  test.each(PROVIDERS)(
    'an image that a text-only model reads is left out, and both are told (%s)',
    async (provider) => {
      const chat = await converse(provider, { rules: [textOnly()], replies: [LOOK], tools: [camera(() => png(1))] })
      const result = await chat.say('Look')
      expect(result).toMatchObject({ status: 'completed', requests: 3 })
      expect(result.notices).toEqual([
        expect.stringMatching(/not support image input.*without a file of type image\/png\.$/),
      ])
      expect(result.sent).toContain('[Left out, as the provider refused the request: a file of type image/png.]')
      expect(JSON.stringify(result.messages)).toContain(png(1).data)
      await chat.expectSettled()
    },
  )

  test.each([
    ['HTTP 404 from OpenRouter', refuse('No endpoints found that support image input', 404)],
    ['HTTP 413', refuse('Request Entity Too Large', 413)],
    ['HTTP 415', refuse('Unsupported Media Type', 415)],
    ['HTTP 422', refuse('Input should be a valid string', 422)],
    ['HTTP 500 from llama.cpp', refuse('image input is not supported - hint: you may need to provide the mmproj', 500)],
    ['HTTP 500 from Ollama', refuse('this model is missing data required for image input', 500)],
    ['HTTP 500 from a decoder', refuse('cannot identify image file', 500)],
    ['an error event with no status', { lines: ['{"error":{"message":"Model does not support images."}}'] }],
    ['an error event', { errorEvent: { status: 400, message: 'Invalid image' } }],
  ])('a refusal can come as %s', async (_, reply) => {
    const chat = await converse('openai-compatible', { rules: [textOnly(reply)] })
    const result = await watch(chat.agent.run([file('a.png', png(1))]))
    expect(result).toMatchObject({ status: 'completed', text: 'Done', retries: [] })
    const told = result.events.filter(({ type }) => type === 'notice' || type === 'text-delta')
    expect(told).toMatchObject([{ code: 'request-simplified' }, { text: 'Done' }])
  })

  test.each([
    ['8,570 pixels', png(8_570)],
    ['an unknown image type', { mediaType: 'image/tiff', data: 'SUkqAA==' }],
    ['a type that the package throws on', { mediaType: 'application/zip', data: 'UEsDBAAA' }],
  ])('of several attachments, only the one with %s is left out', async (_, content) => {
    const chat = await converse('anthropic', {})
    const good = [1, 2, 3, 4].map((width) => file(`${width}.png`, png(width)))
    const result = await chat.say(good.toSpliced(1, 0, file('bad', content)))
    expect(result.notices).toEqual([expect.stringContaining(`sent again without bad (${content.mediaType}).`)])
    for (const { data } of good) expect(result.sent).toContain(data)
    expect(partsOf(result.messages[1], 'text')).toMatchObject([{ text: 'Done' }])
    await chat.expectSettled()
  })

  test.each([
    ['anthropic', 'text/markdown'],
    ['openai', 'application/json'],
    ['openai-compatible', 'video/mp2t'],
  ])('text that %s does not take as %s is sent as text', async (provider, mediaType) => {
    const chat = await converse(provider, {})
    const result = await chat.say([file('notes', { mediaType, data: Buffer.from('# Größe') }), file('a.png', png(1))])
    expect(result.sent).toContain('# Größe')
    expect(result.sent).toContain(png(1).data)
    await chat.expectSettled()
  })

  test('past 20 large images the oldest go, with the thinking that was bound to them, each time', async () => {
    let shots = 0
    const five = () => ({ content: Array.from({ length: 5 }, () => ({ type: 'image', ...png(2_400, ++shots) })) })
    const mock = await startMock('anthropic', () => (shots < 40 ? { ...LOOK, reasoning: `Thought ${shots}` } : 'Done'))
    const result = await watch(new Agent({ model: mock.model, tools: [tool('look', undefined, five)] }).run('Watch'))
    expect(result.status).toBe('completed')
    expect(result.events.filter(({ type }) => type === 'notice')).toHaveLength(2)
    const { text } = mock.requests.at(-1)
    expect([1, 40].map((shot) => text.includes(png(2_400, shot).data))).toEqual([false, true])
    expect(text).toContain('Thought 35')
  })

  test('a link that has expired is left out, and the images before it stay', async () => {
    let expired = false
    const rules = [({ text }) => expired && text.includes('example.com') && refuse('Unable to download the file')]
    const chat = await converse('anthropic', { rules })
    await chat.say([file('a', png(1)), file('b', { mediaType: 'image/png', data: 'https://example.com/b.png' })])
    expired = true
    expect((await chat.say('Again')).notices).toEqual([expect.stringContaining('again without b (image/png).')])
  })

  test('another model gets the image that the first one refused', async () => {
    const { messages } = await (await converse('openai-compatible', { rules: [textOnly()] })).say([file('a', png(1))])
    expect((await (await converse('google', { history: messages })).say('And you?')).sent).toContain(png(1).data)
  })
})

describe('the order of roles', () => {
  test.each([
    refuse('Conversation roles must alternate'),
    refuse('Error: Jinja Exception: Conversation roles must alternate user/assistant/user/assistant/...', 500),
    refuse('Bad request'),
  ])('a prompt after one with no reply goes on, and its image is kept, after %j', async (reply) => {
    const chat = await converse('openai-compatible', { rules: [alternating(reply)], history: UNANSWERED })
    const result = await chat.say([file('a.png', png(1))])
    expect(result).toMatchObject({ status: 'completed', requests: 2 })
    expect(result.sent).toContain('Stopped at once')
    expect(result.sent).toContain(png(1).data)
    await chat.expectSettled()
  })

  test("a prompt after a stop in a tool goes on under Mistral's rules for roles and call ids", async () => {
    const first = await converse('openai-compatible', {
      replies: [LOOK],
      tools: [tool('look', undefined, () => run.stop() ?? 'Seen')],
    })
    const run = first.agent.run('Look')
    const { messages: history, status } = await run.result
    expect(status).toBe('stopped')
    const rules = [
      alternating(refuse("Unexpected role 'user' after role 'tool'")),
      ({ text }) =>
        /"(tool_call_)?id":"(?![a-z\d]{9}")/i.test(text) &&
        refuse('Tool call id must be a-z, A-Z, 0-9, with a length of 9.'),
    ]
    const chat = await converse('openai-compatible', { rules, history, tools: [tool('look')] })
    expect((await chat.say('Again')).notices).toEqual([
      expect.stringContaining('again with roles that alternate, and with shorter call ids.'),
    ])
    await chat.expectSettled()
  })

  test('a template with no system role and no tool role gets both as the text of the user', async () => {
    const { messages: history } = await (
      await converse('openai-compatible', { replies: [LOOK], tools: [tool('look')] })
    ).say('Look')
    const rules = [
      without('"role":"system"', 'System role not supported'),
      without('"role":"tool"', 'Conversation roles must alternate'),
    ]
    const chat = await converse('openai-compatible', { rules, history })
    const { sent } = await chat.say('Again')
    for (const text of ['Be brief.', '[I called look with {}]', 'Seen']) expect(sent).toContain(text)
    await chat.expectSettled()
  })
})

test('reasoning that is refused twice is no longer sent', async () => {
  const rules = [without('reasoning_content', "property 'reasoning_content' is unsupported")]
  const replies = [1, 2, 3, 4].map((step) => ({ ...LOOK, reasoning: `Thought ${step}` }))
  const chat = await converse('openai-compatible', { rules, replies, tools: [tool('look')] })
  expect(await chat.say('Look')).toMatchObject({ status: 'completed', requests: 7, notices: { length: 2 } })
  await chat.expectSettled()
})

test('calls that are refused twice are always sent as text', async () => {
  const rules = [without('"role":"tool"', 'Conversation roles must alternate')]
  const chat = await converse('openai-compatible', { rules, replies: [LOOK, LOOK, LOOK, LOOK], tools: [tool('look')] })
  expect(await chat.say('Look')).toMatchObject({ status: 'completed', notices: { length: 2 } })
  await chat.expectSettled()
})

test('a stored session keeps the form, also from a reply that was stopped', async () => {
  const chat = await converse('openai-compatible', { rules: [textOnly()], replies: [{ text: 'A', hold: true }] })
  const { session } = await startSession(chat.agent)
  const run = await session.prompt([file('a.png', png(1))])
  for await (const { type } of run) if (type === 'text-delta') run.stop()
  expect((await session.messages())[1].parts[0].plainer.notice).toContain('without a.png')
  expect(await (await session.prompt('Go on')).result).toMatchObject({ status: 'completed' })
  expect(chat.mock.requests).toHaveLength(3)
})

test('a summary carries the form to turns that load nothing before it', async () => {
  const chat = await converse('anthropic', { rules: [without('cache_control', 'cache_control: Not permitted')] })
  const { session } = await startSession(chat.agent)
  const say = async (text) => (await session.prompt(text, { messages: 'turn' })).result
  await say('Hello')
  await session.compact({ messages: 'turn' })
  const before = chat.mock.requests.length
  expect(await say('Again')).toMatchObject({ status: 'completed' })
  expect(chat.mock.requests).toHaveLength(before + 1)
})

test('a stored session that holds arguments nested 3,000 deep goes on, and can be summarised', async () => {
  const args = { a: JSON.parse(`${'['.repeat(3_000)}${']'.repeat(3_000)}`) }
  const parts = [{ id: 'c', type: 'tool', callId: 'c', name: 'look', args, status: 'failed', content: 'No' }]
  const messages = [...UNANSWERED, { id: 'n', role: 'assistant', createdAt: 0, parts }]
  const store = new MemoryStore()
  const { session } = await startSession((await converse('anthropic', {})).agent, { store })
  await store.update(session.id, (record) => ({ record, messages }))
  expect(await (await session.prompt('Go on')).result).toMatchObject({ status: 'completed', messages: { length: 4 } })
  await session.compact()
  expect((await session.messages()).at(-1).parts).toMatchObject([{ type: 'compaction' }])
})

test('a server that does not know cache_control gets none', async () => {
  const chat = await converse('anthropic', {
    rules: [without('cache_control', 'cache_control: Extra inputs are not permitted')],
  })
  expect(await chat.say('Hello')).toMatchObject({ status: 'completed', requests: 2 })
  await chat.expectSettled()
})

describe('tools', () => {
  const point = z.object({ at: z.tuple([z.number(), z.string()]) })
  const choice = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('a'), size: z.number() }),
    z.object({ kind: z.literal('b') }),
  ])

  test.each(PROVIDERS)(
    '%s takes tuples and unions at once, and calls are checked against the original',
    async (provider) => {
      const calls = [
        { name: 'point', args: { at: [1, 'a'] } },
        { name: 'choose', args: { kind: 'a' } },
      ]
      const tools = [tool('point', point), tool('choose', choice), tool('bare', { properties: {} })]
      const result = await (await converse(provider, { tools, replies: [{ calls }], siblingAbort: false })).say('Hello')
      expect(result).toMatchObject({ status: 'completed', requests: 2, notices: [] })
      expect(partsOf(result.messages[1], 'tool')).toMatchObject([{ status: 'succeeded' }, { status: 'failed' }])
    },
  )

  const patterned = { type: 'object', properties: { id: { type: 'string', pattern: '^\\d+$', description: 'The id' } } }
  const odd = { type: 'object', properties: { 'filter[a]': { type: 'string' } } }

  test.each(["Invalid schema for function 'b'", 'tools[1].function.parameters is invalid', 'Invalid argument'])(
    'only the schema that causes "%s" is cut down',
    async (message) => {
      const other = { type: 'object', properties: { day: { type: 'string', format: 'date' } } }
      const tools = [tool('a', other), tool('b', patterned), tool('c')]
      const chat = await converse('openai-compatible', { rules: [without('"pattern"', message)], tools })
      const { notices, sent } = await chat.say('Hello')
      expect(notices).toEqual([expect.stringContaining('again with a simpler schema for the tool b.')])
      for (const text of ['"format":"date"', 'The id']) expect(sent).toContain(text)
      await chat.expectSettled()
    },
  )

  test('a schema that the package of Gemini throws on is cut down', async () => {
    const mixed = { type: 'object', properties: { size: { enum: ['auto', 1, {}] }, next: { $ref: '#/nowhere' } } }
    expect(await (await converse('google', { tools: [tool('a', mixed)] })).say('Hello')).toMatchObject({
      status: 'completed',
    })
  })

  test.each([1, 2, 9])('%i tools that no schema can save are left out, until they are mended', async (count) => {
    const names = Array.from({ length: count }, (_, index) => `odd${index}`)
    const chat = await converse('anthropic', { tools: [tool('good'), ...names.map((name) => tool(name, odd))] })
    const { messages: history, sent } = await chat.say('Hello')
    expect(JSON.parse(sent).tools.map(({ name }) => name)).toEqual(['good'])
    expect(sent).toContain(`the tools ${names.join(', ')}.]`)
    await chat.expectSettled()
    const mended = await converse('anthropic', { history, tools: [tool('odd0')] })
    expect((await mended.say('Again')).sent).toContain('"name":"odd0"')
  })

  test.each([
    ['get_credit_score', 'at'],
    ['billing', 'api_key'],
    ['set_temperature', 'seed'],
  ])(
    'an error that quotes the tool %s and its field %s is about neither an account nor a setting',
    async (name, field) => {
      const message = `Invalid schema for function '${name}': In context=('properties', '${field}'), it is not allowed.`
      const tools = [tool('good'), tool(name, { type: 'object', properties: { [field]: { type: 'string' } } })]
      const chat = await converse('openai-compatible', { rules: [without(`"name":"${name}"`, message)], tools })
      expect((await chat.say('Hello')).notices).toEqual([expect.stringContaining(`without the tool ${name}.`)])
    },
  )

  test('a body that quotes the conversation is not taken for a policy', async () => {
    const body = { detail: [{ msg: 'Input should be a valid string', input: [{ text: 'My billing and safety' }] }] }
    const chat = await converse('openai-compatible', { rules: [textOnly({ error: { status: 422, body } })] })
    expect((await chat.say([file('a.png', png(1))])).status).toBe('completed')
  })

  test('a model that takes no tools goes on without them, unless a call is required', async () => {
    const options = { rules: [without('"tools"', 'gemma does not support tools')], tools: [tool('a'), tool('b')] }
    const free = await converse('openai-compatible', options)
    expect((await free.say('Hello')).notices).toEqual([expect.stringContaining('without the tool a, the tool b.')])
    const forced = await converse('openai-compatible', { ...options, modelOptions: { toolChoice: 'required' } })
    expect(await forced.say('Hello')).toMatchObject({ status: 'failed', error: { code: 'model-rejected' } })
  })
})

describe('no more is changed than needed', () => {
  const everything = { history: UNANSWERED, tools: [tool('a', { type: 'object', not: {} })] }
  const images = [1, 2, 3].map((width) => file(`${width}.png`, png(width)))

  test.each([
    ['the same words', () => 'Something is wrong'],
    ['new words each time', ({ index }) => `Something is wrong (${index})`],
  ])('if nothing helps, the first error stands and nothing is remembered: %s', async (_, words) => {
    const chat = await converse('openai-compatible', { ...everything, rules: [(request) => refuse(words(request))] })
    const result = await chat.say(images)
    expect(result).toMatchObject({ status: 'failed', notices: [], error: { code: 'model-rejected' } })
    expect(result.error.message).toContain(`(HTTP 400: ${words({ index: 0 })}`)
    expect(result.requests).toBeLessThanOrEqual(14)
    expect(JSON.stringify(result.messages)).not.toContain('plainer"')
  })

  test('two faults behind one empty error are both found', async () => {
    const rules = [alternating(refuse('Bad request')), without(png(2).data, 'Bad request')]
    const chat = await converse('openai-compatible', { ...everything, rules })
    expect((await chat.say(images)).notices).toEqual([
      expect.stringContaining('again without 2.png (image/png), and with roles that alternate.'),
    ])
    await chat.expectSettled()
  })

  test.each([1, 2, 3, 4])('a refusal that names nothing and passes after %i requests costs nothing', async (count) => {
    const rules = [({ index }) => index < count && refuse('Invalid request parameters. Please try again.')]
    const chat = await converse('openai-compatible', { rules, tools: everything.tools })
    expect(await chat.say(images)).toMatchObject({
      status: 'completed',
      notices: [],
      sent: expect.stringContaining(png(1).data),
    })
  })

  test.each([
    [refuse('temperature must be at most 1'), 'model-rejected'],
    [refuse('prompt is too long', 413), 'context-overflow'],
    [refuse('Invalid key', 401), 'model-auth'],
    [refuse('Your credit balance is too low'), 'quota-exceeded'],
    [refuse('Too many images a minute', 429), 'rate-limited'],
    [refuse('Your input image may contain content that is not allowed by our safety system'), 'model-rejected'],
    [{ error: { status: 400, message: 'Bad image', code: 'content_policy_violation' } }, 'model-rejected'],
    ...[
      { detail: 'Image violates our content policy' },
      { object: 'error', message: 'The image was flagged by moderation' },
      { error: { message: 'Provider returned error', metadata: { raw: '{"code":"content_filter"}' } } },
      { error: { message: 'This organization has been disabled.' } },
      'quota exceeded',
    ].map((body) => [{ error: { status: 400, body } }, 'model-rejected']),
    [{ error: { status: 400, body: { error: 'Incorrect API key provided' } } }, 'model-auth'],
    [refuse('You have reached your specified API usage limits.'), 'quota-exceeded'],
    [refuse('Image unavailable for legal reasons', 451), 'model-rejected'],
    [{ error: { status: 400, message: "Invalid call to the tool 'a'", code: 'tool_use_failed' } }, 'reply-failed'],
    [refuse('No endpoints found for a/b', 404), 'model-not-found'],
    [refuse('The image service crashed', 500), 'model-unavailable'],
    [{ text: 'Begun', truncate: true, errorEvent: { status: 400, message: 'Invalid image' } }, 'model-rejected'],
  ])('%j gets no plainer form', async (reply, code) => {
    const chat = await converse('openai-compatible', { rules: [() => reply], maxRetries: 0 })
    expect(await chat.say(images)).toMatchObject({ status: 'failed', error: { code }, requests: 1 })
  })

  test.each([
    ['graceful', 'stopped'],
    ['force', 'aborted'],
  ])('a %s stop ends the search, and nothing is remembered', async (mode, status) => {
    const chat = await converse('openai-compatible', { rules: [textOnly()], replies: [{ text: 'Late', hold: 0 }] })
    const run = chat.agent.run(images)
    const probe = await chat.mock.request(1)
    await probe.held
    run.stop(mode)
    const result = await run.result
    expect(result.status).toBe(status)
    expect(await probe.closed).toMatchObject({ byClient: true })
    expect(JSON.stringify(result.messages)).not.toContain('plainer"')
    expect(chat.mock.requests).toHaveLength(2)
  })
})
