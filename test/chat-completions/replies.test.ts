import { once } from 'node:events'
import { generateText, jsonSchema, stepCountIs, streamText } from 'ai'
import { expect, onTestFinished, test, vi } from 'vitest'
import { delta, STOP, says, serve, sse } from './support.ts'

const HI = delta({ content: 'Hé😀' })
const WHOLE = { choices: [{ message: { content: 'Hé😀' }, finish_reason: 'stop' }] }
const HALF_CALL = delta({ tool_calls: [{ index: 0, id: 'c', function: { name: 'look', arguments: '{"a' } }] })

test.each([
  ['no [DONE]', sse(HI, STOP)],
  ['usage and no finish reason', sse(HI, { usage: { prompt_tokens: 1 } }, '[DONE]')],
  ['no last empty line', sse(HI, STOP).trimEnd()],
  ['empty finish reasons', sse(delta({ content: 'Hé' }, ''), delta({ content: '😀' }, ''), STOP)],
  [
    'CRLF, comments and empty events',
    `: busy\r\n\r\ndata:\r\n\r\n${sse({ choices: null }, {}, HI, STOP).replaceAll('\n', '\r\n')}`,
  ],
  ['a second choice', sse(HI, { choices: [{ index: 1, delta: { content: 'other' } }] }, STOP)],
  ['plain JSON in place of events', JSON.stringify(WHOLE, null, 2)],
])('a reply with %s is read, byte by byte', async (_, body) => {
  const { agent } = await serve((_body, response) => {
    for (const byte of Buffer.from(body)) response.write(Buffer.of(byte))
    response.end()
  })
  expect(await agent.run('Go').result).toMatchObject({ status: 'completed', text: 'Hé😀' })
})

test.each([
  ['ends early', sse(HI), 'stream-truncated', 'ended early'],
  ['says [DONE] inside a call', sse(HI, HALF_CALL, '[DONE]'), 'stream-truncated', 'ended early'],
  ['has an event that is no JSON', sse(HI, '{"a'), 'stream-malformed', ''],
  ['has an event of the wrong shape', sse(HI, 'null'), 'stream-malformed', ''],
  ['has an error', sse(HI, { error: { message: 'Busy', code: 503 } }), 'model-unavailable', 'Busy'],
  ['has an error that is text', sse(HI, { error: 'Busy' }), 'model-unavailable', 'Busy'],
  [
    'has an error in its choice',
    sse(HI, { choices: [{ error: { message: 'Slow down', code: 429 } }] }),
    'rate-limited',
    'Slow down',
  ],
  ['has an error object', sse(HI, { object: 'error', message: 'Busy', code: 500 }), 'model-unavailable', 'Busy'],
  ['has an error event', `${sse(HI)}event: error\ndata: Busy\n\n`, 'model-unavailable', 'Busy'],
  ['has an error field', `${sse(HI)}error: {"code":500,"message":"Busy"}\n\n`, 'model-unavailable', 'Busy'],
  ...['error', 'abort', 'network_error', 'failed', 'cancelled', 'error_finish'].map((reason) => [
    `ends with ${reason}`,
    sse(HI, delta({}, reason)),
    'reply-failed',
    reason,
  ]),
])('a reply that %s fails, and keeps its text', async (_, body, code, words) => {
  const { agent, ran } = await serve(() => body)
  const { status, text, error } = await agent.run('Go').result
  expect([status, text, error.code, ran]).toEqual(['failed', 'Hé😀', code, []])
  expect(error.message).toContain(words)
})

test.each([
  ['<!doctype html><title>Log in</title>', 'stream-malformed'],
  ['{"error":{"message":"No such key","code":401}}', 'model-auth'],
  ['', 'stream-truncated'],
])('HTTP 200 with the body %j is no reply', async (body, code) => {
  const { agent } = await serve(() => body)
  expect((await agent.run('Go').result).error.code).toBe(code)
})

const COUNTS = { prompt_tokens: 10, completion_tokens: 3 }
test.each([
  ['last', { choices: [], usage: { ...COUNTS, prompt_tokens_details: { cached_tokens: 4 } } }],
  ["under DeepSeek's names", { usage: { ...COUNTS, prompt_cache_hit_tokens: 4 } }],
  ['in the choice', { choices: [{ usage: { ...COUNTS, cached_tokens: 4 } }] }],
  ["in Groq's field", { x_groq: { usage: { ...COUNTS, prompt_tokens_details: { cached_tokens: 4 } } } }],
])('usage is read where it comes %s', async (_, chunk) => {
  const { agent } = await serve(() => sse({ ...HI, usage: null }, STOP, chunk, '[DONE]'))
  const usage = { inputTokens: 10, outputTokens: 3, cacheReadTokens: 4, cacheWriteTokens: 0, incomplete: false }
  expect((await agent.run('Go').result).usage).toEqual(usage)
})

test('a reply whose connection breaks after its finish is whole, and its usage is marked', async () => {
  const { agent } = await serve((_body, response) => void response.write(sse(HI, STOP), () => response.socket.end()))
  expect(await agent.run('Go').result).toMatchObject({ status: 'completed', usage: { incomplete: true } })
})

test('[DONE] alone ends a reply only from a server that never gives a finish reason', async () => {
  const statusesFrom = async (bodies) => {
    const { agent } = await serve((_body, _response, index) => bodies[index])
    const statuses = []
    for (const _ of bodies) statuses.push((await agent.run('Go').result).status)
    return statuses
  }
  const bare = sse(HI, '[DONE]')
  expect(await statusesFrom([bare, bare, bare])).toEqual(['failed', 'completed', 'completed'])
  expect(await statusesFrom([says('Hi'), bare, bare])).toEqual(['completed', 'failed', 'failed'])
})

test('a reply with a finish reason is whole, though nothing follows it', async () => {
  const { model } = await serve((_body, response) => void response.write(sse(delta({ content: 'Hi' }, 'stop'))))
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
  const types = []
  for await (const { type } of (await model.doStream({ prompt: [] })).stream) {
    if (types.push(type) === 3) vi.advanceTimersByTime(10_000)
  }
  expect(types).toEqual(['stream-start', 'text-start', 'text-delta', 'text-end', 'finish'])
})

test('a call in the older form is made', async () => {
  const pieces = [{ name: 'look', arguments: '{"a"' }, { arguments: ':1}' }].map((function_call) =>
    delta({ function_call }),
  )
  const { agent, ran } = await serve((_body, _response, index) =>
    index ? says('Done') : sse(...pieces, delta({}, 'function_call')),
  )
  await agent.run('Go').result
  expect(ran).toEqual([['look', { a: 1 }]])
})

test('a reply ends at [DONE], and a response that stays open is then closed', async () => {
  const { agent, requests } = await serve((_body, response) => void response.write(says('Hi')))
  expect((await agent.run('Go').result).text).toBe('Hi')
  if (!requests[0].socket.destroyed) await once(requests[0].socket, 'close')
})

test('a reader that falls behind holds the server back, and loses nothing', async () => {
  const line = sse(delta({ content: 'x'.repeat(10_000) }))
  let sent = 0
  const { model } = await serve(async (_body, response) => {
    for (; sent < 8_000; sent++) if (!response.write(line)) await once(response, 'drain')
    response.end(sse(STOP))
  })
  const { stream } = await model.doStream({ prompt: [] })
  let [read, furthestAhead] = [0, 0]
  for await (const part of stream) {
    if (part.type === 'text-delta') furthestAhead = Math.max(furthestAhead, sent - ++read)
    await new Promise(setImmediate)
  }
  expect(read).toBe(8_000)
  // The kernel may buffer a few tens of megabytes.
  expect(furthestAhead).toBeLessThan(6_000)
})

test("it works in the AI SDK's own functions", async () => {
  const call = delta({ tool_calls: [{ index: 0, id: 'c', function: { name: 'look', arguments: '{"at":"a"}' } }] })
  const { model, requests } = await serve(({ messages }) =>
    messages.length > 1 ? says('Done') : sse(delta({ reasoning_content: 'Hm' }), call, STOP),
  )
  const look = { inputSchema: jsonSchema({ type: 'object' }), execute: ({ at }) => ({ saw: at }) }
  const options = { model, prompt: 'Go', tools: { look }, stopWhen: stepCountIs(2) }
  expect([(await generateText(options)).text, await streamText(options).text]).toEqual(['Done', 'Done'])
  for (const { body } of [requests[1], requests[3]])
    expect(body.messages.slice(1)).toMatchObject([{ reasoning_content: 'Hm' }, { content: '{"saw":"a"}' }])
})
