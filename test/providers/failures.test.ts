import { createAnthropic } from '@ai-sdk/anthropic'
import { Agent as Dispatcher, getGlobalDispatcher, setGlobalDispatcher } from 'undici'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { loadModel } from '../../src/cli/setup/agent/models.ts'
import { Agent } from '../../src/exports/core.ts'
import { partsOf, STOP_MODES, textOf } from '../../src/messages/index.ts'
import { PROVIDERS } from '../support/mock/index.ts'
import { until } from '../support/runs.ts'
import { expectNothingLost, setUp, untilHeld, watch } from './support.ts'

const PARTIAL = { text: ['Half a ', 'sent'], calls: [{ name: 'look', args: { path: 'a' } }] }

/** Waits for a run's first retry, and returns its event. */
async function firstRetry(run) {
  for await (const event of run) if (event.type === 'retry') return event
}

/**
 * Starts a run. If its reply is held, makes the stall timeout pass once the text has been read.
 * Fake timers would also catch the one timer that all of fetch's timeouts share, and break it for later tests.
 */
async function runInto(fault, agent, mock) {
  if (!fault.hold) return agent.run('Go')
  const stallTimeoutMs = 600_001
  using timers = vi.spyOn(globalThis, 'setTimeout')
  const run = agent.with({ stallTimeoutMs }).run('Go')
  await until(run, 'text-delta', { text: PARTIAL.text.at(-1) })
  await untilHeld(mock)
  const [onTimeout] = timers.mock.calls.find(([, ms]) => ms === stallTimeoutMs)
  const later = performance.now() + stallTimeoutMs
  using _clock = vi.spyOn(performance, 'now').mockReturnValue(later)
  onTimeout()
  return run
}

describe.each(PROVIDERS)('%s', (provider) => {
  test.each([
    [
      'a wrong key',
      { status: 401, message: 'invalid x-api-key' },
      'model-auth',
      /invalid x-api-key.*Check the API key/,
    ],
    ['an unknown model', { status: 404 }, 'model-not-found', /127\.0\.0\.1.*Check the model id/],
    ['a bad request', { status: 400, message: 'top_k is unknown' }, 'model-rejected', /HTTP 400: top_k is unknown/],
    ['spent quota', { status: 429, code: 'insufficient_quota' }, 'quota-exceeded', /billing/],
    ['a spend limit', { status: 429, code: 'enforced_spend_limit_reached' }, 'quota-exceeded', /billing/],
    ['a long wait', { status: 429, headers: { 'retry-after': '600' } }, 'rate-limited', /Try again in 10 minutes/],
  ])('%s fails at once, says what to do, and keeps the turn so far', async (_, error, code, message) => {
    const { mock, agent, goOn } = await setUp(provider, [PARTIAL, { error }])
    const result = await watch(agent.run('Go'))
    expect(result).toMatchObject({ status: 'failed', error: { code }, usage: { incomplete: false } })
    expect(result.error.message).toMatch(message)
    expect(mock.requests).toHaveLength(2)
    expectNothingLost(result, await goOn(result))
  })

  test('an unreachable server is retried, then named', async () => {
    const { mock, agent } = await setUp(provider, [], { maxRetries: 2 })
    await mock.close()
    const result = await watch(agent.run('Go'))
    expect(result.error.code).toBe('model-unreachable')
    expect(result.error.message).toContain(mock.url)
    expect(result.error.message).toContain('tried 3 times')
    expect(textOf(result.messages[0])).toBe('Go')
  })

  test.each([408, 409, 429, 500, 503, 529])('HTTP %i is retried with the same request', async (status) => {
    const { mock, agent } = await setUp(provider, [{ error: { status } }, 'Fine'])
    const result = await watch(agent.run('Go'))
    expect(result).toMatchObject({ status: 'completed', text: 'Fine', usage: { incomplete: false } })
    expect(result.retries).toMatchObject([{ attempt: 1, message: expect.stringContaining(`HTTP ${status}`) }])
    expect(mock.requests[1].body).toEqual(mock.requests[0].body)
  })

  const BROKEN = [
    ['ends early', { truncate: true }, 'stream-truncated'],
    ['loses its connection', { truncate: true, reset: true }, 'stream-truncated'],
    ['is not JSON', { truncate: true, malformed: true }, 'stream-malformed'],
    ['reports an overload', { truncate: true, errorEvent: { status: 529 } }, 'model-unavailable'],
    ['stalls', { hold: true }, 'stream-stalled'],
  ]

  test.each(BROKEN)('a stream that %s is retried, and its text and calls are discarded', async (_, fault) => {
    const { mock, agent, ran } = await setUp(provider, [{ ...PARTIAL, ...fault }, 'Fine'])
    const result = await watch(await runInto(fault, agent, mock))
    expect(result).toMatchObject({ status: 'completed', usage: { incomplete: true } })
    expect(result.messages[1].parts.map(({ type }) => type)).toEqual(['step-start', 'text', 'step-finish'])
    expect(result.text).toBe('Fine')
    expect(ran).toEqual([])
    await mock.requests[0].closed
    expect(mock.requests[1].body).toEqual(mock.requests[0].body)
  })

  test.each(BROKEN)('a last try that %s keeps its text, and runs no call', async (_, fault, code) => {
    const { mock, agent, ran, goOn } = await setUp(provider, [{ ...PARTIAL, ...fault }], { maxRetries: 0 })
    const result = await watch(await runInto(fault, agent, mock))
    expect(result).toMatchObject({ status: 'failed', error: { code }, text: 'Half a sent' })
    expect(ran).toEqual([])
    expectNothingLost(result, await goOn(result))
  })

  test('text is marked as cut off when its stream ends early', async () => {
    const { agent } = await setUp(provider, [{ text: 'Half', truncate: true }], { maxRetries: 0 })
    const { messages } = await agent.run('Go').result
    expect(partsOf(messages[1], 'text')).toMatchObject([{ text: 'Half', interrupted: true }])
  })

  test('a web page in place of a stream points to the base URL', async () => {
    const page = { error: { status: 200, headers: { 'content-type': 'text/html' }, body: '<html>Hello</html>' } }
    const { agent } = await setUp(provider, [page], { maxRetries: 0 })
    expect((await agent.run('Go').result).error.message).toContain('base URL')
  })

  test("a proxy's error page is named, and not quoted", async () => {
    const body = '<!DOCTYPE html><html><body>Blocked</body></html>'
    const { agent } = await setUp(provider, [
      { error: { status: 403, headers: { 'content-type': 'text/html' }, body } },
    ])
    const { message } = (await agent.run('Go').result).error
    expect(message).toMatch(/HTTP 403.*a web page, perhaps from a proxy/)
    expect(message).not.toContain('<')
  })

  test('a stop before the response has begun closes the connection', async () => {
    const { mock, agent } = await setUp(provider, [{ error: { status: 500 }, hold: 0 }])
    const run = agent.run('Go')
    const request = await untilHeld(mock)
    run.stop()
    expect(await watch(run)).toMatchObject({ status: 'stopped', retries: [] })
    expect(await request.closed).toMatchObject({ byClient: true })
  })
})

test.each([
  ['retry-after-ms', { headers: { 'retry-after-ms': '1500', 'retry-after': '9' } }, 1500],
  ['Retry-After', { headers: { 'retry-after': '9' } }, 9000],
  ['the body', { body: { error: { code: 429, message: '', status: '', details: [{ retryDelay: '7.5s' }] } } }, 7500],
])('the wait in %s is honoured', async (_, error, delayMs) => {
  const { agent } = await setUp('google', [{ error: { status: 429, ...error } }])
  const run = agent.run('Go')
  expect(await firstRetry(run)).toMatchObject({ delayMs })
  run.stop()
})

test('the retry is sent only after the wait', async () => {
  const { mock, agent } = await setUp('anthropic', [{ error: { status: 429, headers: { 'retry-after-ms': '80' } } }])
  await agent.run('Go').result
  expect(mock.requests[1].at - mock.requests[0].at).toBeGreaterThan(75)
})

test('a date in Retry-After is honoured', async () => {
  const headers = { 'retry-after': new Date(Date.now() + 3 * 3_600_000).toUTCString() }
  const { agent } = await setUp('openai', [{ error: { status: 429, headers } }])
  expect((await agent.run('Go').result).error.message).toContain('Try again in 3 hours')
})

test('the wait doubles with each retry, less up to a quarter', async () => {
  const { agent } = await setUp('openai', Array(4).fill({ error: { status: 500 } }), { retryDelayMs: 8 })
  const { retries } = await watch(agent.run('Go'))
  expect(retries.map(({ delayMs }, at) => delayMs >= 6 * 2 ** at && delayMs <= 8 * 2 ** at)).toEqual(
    Array(4).fill(true),
  )
})

test.each(STOP_MODES)('a %s stop ends the wait for a retry', async (mode) => {
  const { mock, agent, goOn } = await setUp('anthropic', [{ error: { status: 429, headers: { 'retry-after': '60' } } }])
  const run = agent.run('Go')
  await firstRetry(run)
  run.stop(mode)
  const result = await run.result
  expect(result.status).toBe(mode === 'force' ? 'aborted' : 'stopped')
  expect(mock.requests).toHaveLength(1)
  await goOn(result)
})

test.each([{ status: 529 }, { status: 400, message: 'prompt is too long: 201000 tokens > 200000 maximum' }])(
  'a stop at the moment a request fails with $status starts no retry',
  async (error) => {
    const { mock, agent } = await setUp('anthropic', [{ error, hold: 0 }])
    const run = agent.run('Go')
    const request = await untilHeld(mock)
    request.release()
    run.stop('graceful')
    expect(await watch(run)).toMatchObject({ status: 'stopped', retries: [] })
    expect(mock.requests).toHaveLength(1)
  },
)

test.each([
  ['anthropic', 'prompt is too long: 201000 tokens > 200000 maximum'],
  ['openai', 'Your input exceeds the context window of this model.'],
  ['google', 'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).'],
  ['openai-compatible', "This model's maximum context length is 8192 tokens."],
  ['openai-compatible', 'the request exceeds the available context size, try increasing it'],
])('%s saying "%s" is a context overflow', async (provider, message) => {
  const { agent } = await setUp(provider, [{ error: { status: 400, message } }])
  expect((await agent.run('Go').result).error.code).toBe('context-overflow')
})

test("Gemini's 400 for a wrong key is about the key", async () => {
  const { agent } = await setUp('google', [{ error: { status: 400, message: 'API key not valid.' } }])
  expect((await agent.run('Go').result).error.code).toBe('model-auth')
})

test('a missing key names its variable', async () => {
  const { mock } = await setUp('anthropic', [])
  vi.stubEnv('ANTHROPIC_API_KEY', undefined)
  onTestFinished(() => void vi.unstubAllEnvs())
  const { error } = await new Agent({ model: createAnthropic({ baseURL: mock.url })(mock.modelId) }).run('Go').result
  expect(error).toMatchObject({ code: 'model-auth', message: expect.stringContaining('ANTHROPIC_API_KEY') })
})

test.each(['anthropic', 'openai', 'openai-compatible'])(
  'a wait that %s names in an error event is honoured',
  async (provider) => {
    const errorEvent = { status: 429, code: 'rate_limit_exceeded', message: 'Slow down. Please try again in 41s.' }
    const { agent } = await setUp(provider, [{ text: 'Half', truncate: true, errorEvent }])
    const run = agent.run('Go')
    expect(await firstRetry(run)).toMatchObject({ delayMs: 41_000 })
    run.stop()
  },
)

test("fetch's own timeouts are named, and do not apply to the command's models", async () => {
  const usual = getGlobalDispatcher()
  setGlobalDispatcher(new Dispatcher({ headersTimeout: 1, bodyTimeout: 1 }))
  for (const name of ['ANTHROPIC', 'OPENAI', 'GOOGLE_GENERATIVE_AI']) vi.stubEnv(`${name}_API_KEY`, 'key')
  onTestFinished(() => {
    setGlobalDispatcher(usual)
    vi.unstubAllEnvs()
  })

  async function check(provider, silence) {
    const { mock } = await setUp(provider, [silence, silence])
    const model = await loadModel(`${provider}/${mock.modelId}`, mock.url)
    const patient = new Agent({ model, retryDelayMs: 0 }).run('Go')
    const request = await untilHeld(mock)
    // This request begins later, so the first has been silent for longer when it times out.
    const { error } = await new Agent({ model: mock.model, maxRetries: 0 }).run('Go').result
    expect(error).toMatchObject({ code: 'fetch-timeout', message: expect.stringContaining('bodyTimeout') })
    request.release()
    expect(await watch(patient)).toMatchObject({ error: { code: silence.code }, retries: [] })
  }
  const silences = [
    { error: { status: 401 }, hold: 0, code: 'model-auth' },
    { text: 'Half', hold: true, truncate: true, errorEvent: { status: 400 }, code: 'model-rejected' },
  ]
  await Promise.all([check('google', silences[0]), ...['anthropic', 'openai'].map((name) => check(name, silences[1]))])
})

test.each([
  ['has no such route', { error: { status: 404, body: 'Not Found' } }],
  ['does not allow the method', { error: { status: 405, body: '' } }],
  ['leaves out a field', { lines: ['{"type":"response.output_item.added","item":{"type":"message","id":"m"}}'] }],
  ['sends Chat Completions', { lines: ['{"object":"chat.completion.chunk","choices":[{"delta":{}}]}'] }],
])("OpenAI's package on a server that %s points to openai-compatible", async (_, reply) => {
  const { agent, mock } = await setUp('openai', [reply], { maxRetries: 0 })
  expect((await agent.run('Go').result).error.message).toContain(`--model openai-compatible/${mock.modelId}`)
})
