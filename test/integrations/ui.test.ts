import { spawnSync } from 'node:child_process'
import { readUIMessageStream, validateUIMessages } from 'ai'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { fromUIMessages, isDiscarded, toUIMessageStreamResponse } from '../../src/exports/ui.ts'
import { uiChunks } from '../../src/integrations/ui/index.ts'
import { PROVIDERS, startMock } from '../support/mock/index.ts'
import { agentWith, callsOf, tool } from '../support/runs.ts'
import { climbing, ownRoute } from './ui-support.ts'

const look = tool('look', () => ({ content: 'a ledge', details: { metres: 3 } }))
const texts = (parts) => parts.filter(({ type }) => type === 'text').map(({ text }) => text)

test.each(PROVIDERS)('a turn comes back from useChat as it left, signatures included: %s', async (provider) => {
  const first = { reasoning: 'Look first.', text: 'Looking.', calls: [{ name: 'look' }] }
  const mock = await startMock(provider, [first, { reasoning: 'Seen.', text: 'A ledge.' }, 'Yes.'])
  const { chat } = await ownRoute(new Agent({ model: mock.model, tools: [look] }))
  await chat.sendMessage({ text: 'What is there?' })
  expect(chat.lastMessage.metadata).toMatchObject({ status: 'completed' })
  expect(chat.lastMessage.parts.find(({ type }) => type === 'tool-look')).toMatchObject({
    state: 'output-available',
    output: 'a ledge',
    resultProviderMetadata: { belay: { details: { metres: 3 } } },
  })
  await validateUIMessages({ messages: chat.messages })

  await chat.sendMessage({ text: 'Sure?' })
  expect(texts(chat.lastMessage.parts)).toEqual(['Yes.'])
  mock.assertAppendOnly()
  expect(mock.requests[2].text).not.toContain('belay')
})

test('useChat shows what a refused request lost, and brings back the form that worked', async () => {
  const refusal = { error: { status: 400, message: 'Images are not supported' } }
  const mock = await startMock('openai-compatible', ({ text }) => (text.includes('image_url') ? refusal : 'Yes.'))
  const { chat } = await ownRoute(new Agent({ model: mock.model }))
  await chat.sendMessage({
    text: 'See?',
    files: [{ type: 'file', mediaType: 'image/png', url: 'data:image/png;base64,AAAA' }],
  })
  expect(chat.lastMessage.parts).toContainEqual({
    type: 'data-notice',
    data: { code: 'request-simplified', message: expect.stringContaining('without a file') },
  })
  await chat.sendMessage({ text: 'Sure?' })
  expect([texts(chat.lastMessage.parts), mock.requests.length]).toEqual([['Yes.'], 3])
})

test.each(PROVIDERS)('Stop in mid-tool reaches the tool, and the chat goes on: %s', async (provider) => {
  const mock = await startMock(provider, [{ reasoning: 'Go up.', calls: [{ name: 'climb' }] }, 'Resting.'])
  const { climb, reached } = climbing()
  const { chat, shown, runs } = await ownRoute(new Agent({ model: mock.model, tools: [climb] }))
  const sent = chat.sendMessage({ text: 'Climb' })
  await shown(({ output }) => output === 'half-way')
  await Promise.all([chat.stop(), sent, reached])
  expect(await runs[0].result).toMatchObject({ status: 'aborted', cause: { source: 'user' } })

  await chat.sendMessage({ text: 'Rest' })
  expect(texts(chat.lastMessage.parts)).toEqual(['Resting.'])
  expect(mock.requests[1].text).toContain('may have partly run. Its output so far:\\nhalf-way')
  if (provider === 'anthropic') expect(mock.requests[1].text).toMatch(/"thinking":"Go up.","signature":"[^"]/)
})

test.each(PROVIDERS)('a history cut after any chunk is accepted: %s', async (provider) => {
  const step = { reasoning: 'Hm.', text: ['One ', 'moment.'], calls: [{ name: 'look' }, { name: 'look' }] }
  const replies = [{ ...step, truncate: true }, step, { reasoning: 'So.', text: 'A ledge.' }]
  const mock = await startMock(provider, ({ index }) => replies[index] ?? 'Fine.')
  const agent = new Agent({ model: mock.model, tools: [look], retryDelayMs: 1 })
  const user = (id) => ({ id, role: 'user', parts: [{ type: 'text', text: id }] })
  const cuts = []
  const stream = ReadableStream.from(uiChunks(agent.run('first')))
  for await (const message of readUIMessageStream({ stream, terminateOnError: true })) {
    const history = fromUIMessages(JSON.parse(JSON.stringify([user('first'), message, user('second')])))
    cuts.push(history)
  }
  expect(cuts.length).toBeGreaterThan(15)
  for (const history of cuts) expect((await agent.run(undefined, { history }).result).error).toBeUndefined()
})

test('with onDisconnect: continue, hanging up leaves the run alone', async () => {
  const run = agentWith([{ text: 'On and on', everyMs: 5 }]).run('Go')
  await toUIMessageStreamResponse(run, { onDisconnect: 'continue' }).body.cancel()
  expect(await run.result).toMatchObject({ status: 'completed', text: 'On and on' })
})

test.each([
  ['repeats itself goes on in place', 'The rope is long.', ['The rope is long.']],
  ['says something else marks what it replaces', 'Use the blue one.', ['The rope is', 'Use the blue one.']],
])('a retry that %s', async (_, text, all) => {
  const broken = { reasoning: 'Hm.', text: ['The rope', ' is'], truncate: true }
  const mock = await startMock('anthropic', [broken, { reasoning: 'Hm.', text: text.split(/(?= )/) }, 'Bye.'])
  const { chat } = await ownRoute(new Agent({ model: mock.model, retryDelayMs: 1 }))
  await chat.sendMessage({ text: 'Which?' })
  const { parts } = chat.lastMessage
  expect(texts(parts)).toEqual(all)
  expect(parts.filter((part) => !isDiscarded(part)).map((part) => part.text)).toEqual([undefined, 'Hm.', text])

  await chat.sendMessage({ text: 'Thanks' })
  expect(mock.requests[2].body.messages[1].content).toMatchObject([{ thinking: 'Hm.' }, { text }])
})

test('whatever the attempts said, only the last one counts', async () => {
  const words = fc.array(fc.constantFrom('a', 'b', 'ab'), { maxLength: 3 })
  const attempts = fc.array(fc.record({ reasoning: words, text: words }), { minLength: 1, maxLength: 4 })
  const property = fc.asyncProperty(attempts, async (attempts) => {
    async function* events() {
      yield { type: 'step-start', part: {} }
      for (const [index, attempt] of attempts.entries()) {
        if (index > 0) yield { type: 'retry' }
        for (const [type, deltas] of Object.entries(attempt)) {
          const partId = type + index
          for (const [at, text] of deltas.entries()) {
            yield { type: `${type}-delta`, partId, offset: deltas.slice(0, at).join('').length, text }
          }
          if (deltas.length > 0) yield { type: 'part', part: { id: partId, type, text: deltas.join('') } }
        }
      }
      yield { type: 'finish', status: 'completed' }
    }
    let parts
    const stream = ReadableStream.from(uiChunks(events()))
    for await (const message of readUIMessageStream({ stream, terminateOnError: true })) parts = message.parts
    const kept = parts.filter((part) => part.text && !isDiscarded(part)).map(({ type, text }) => [type, text])
    const last = Object.entries(attempts.at(-1)).map(([type, deltas]) => [type, deltas.join('')])
    expect(kept).toEqual(last.filter(([, text]) => text))
  })
  await fc.assert(property, { seed: 7, numRuns: 150 })
})

test("a failed run is the chat's error", async () => {
  const mock = await startMock('anthropic', [{ error: { status: 401, message: 'bad key' } }])
  const { chat } = await ownRoute(new Agent({ model: mock.model }))
  await chat.sendMessage({ text: 'Hello' })
  expect([chat.status, chat.error.message]).toEqual(['error', expect.stringContaining('bad key')])
})

test('a call that the browser says is waiting is never run', async () => {
  const execute = vi.fn()
  const history = fromUIMessages([
    { role: 'user', parts: [{ type: 'text', text: 'Go' }] },
    { role: 'assistant', parts: [{ type: 'tool-cut', toolCallId: 'c', state: 'input-available', input: {} }] },
  ])
  const cut = tool('cut', execute)
  const { messages } = await agentWith(['Fine.'], { tools: [cut] }).run(undefined, { history }).result
  expect(execute).not.toHaveBeenCalled()
  expect(callsOf(messages)[0].status).toBe('aborted')
})

test('attachments, and the results of another back end, are kept', () => {
  const [user, reply] = fromUIMessages([
    { role: 'user', parts: [{ type: 'file', mediaType: 'image/png', url: 'data:image/png;base64,AAAA' }] },
    {
      role: 'assistant',
      parts: [
        { type: 'dynamic-tool', toolName: 'sum', toolCallId: 'c', state: 'output-available', output: { total: 3 } },
        { type: 'source-url', url: 'https://example.com' },
      ],
    },
  ])
  expect(user.parts).toMatchObject([{ type: 'file', data: 'AAAA' }])
  expect(callsOf([reply])).toMatchObject([{ name: 'sum', status: 'succeeded', content: '{"total":3}' }])
})

test.each([
  [undefined, 'messages: '],
  [[{ role: 'system', parts: [] }], 'messages.0.role: must be user or assistant'],
  [[{ role: 'user', content: 'Hi' }], 'messages.0.parts: '],
  [[{ role: 'user', parts: [{ type: 'file', mediaType: 'image/png', url: 'blob:1' }] }], 'messages.0.parts.0.url: '],
])('bad messages are refused by name: %j', (messages, message) => {
  expect(() => fromUIMessages(messages)).toThrow(message)
})

test('the entry loads nothing of Node or of the AI SDK, so a page can import isDiscarded', () => {
  const hook = `export function resolve(name, context, next) { process._rawDebug(name); return next(name, context) }`
  const program = `
    import { register } from 'node:module'
    register(${JSON.stringify(`data:text/javascript,${hook}`)})
    await import('belay-agent/ui')`
  const { stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' })
  const packages = stderr.split('\n').filter((name) => name && !name.startsWith('.'))
  expect(new Set(packages)).toEqual(new Set(['belay-agent/ui', 'uuidv7', 'zod']))
})
