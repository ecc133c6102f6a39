import { describe, expect, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { partsOf, STOP_MODES, textOf } from '../../src/messages/index.ts'
import { PROVIDERS, startMock, USAGE } from '../support/mock/index.ts'
import { tool, until } from '../support/runs.ts'
import { watch } from './support.ts'

const tools = ['look', 'pay'].map((name) => tool(name, () => `${name} done`))
const LOOK = { reasoning: 'I should look.', text: 'Looking.', calls: [{ name: 'look' }, { name: 'look' }] }
const DOWN = { error: { status: 503 } }
const agentOn = (mock, options) =>
  new Agent({ model: mock.model, system: 'Be brief.', tools, retryDelayMs: 1, ...options })
const refusals = (...mocks) => mocks.flatMap(({ requests }) => requests.flatMap(({ refused }) => refused ?? []))
const notices = ({ events }) => events.filter(({ type }) => type === 'notice')

describe.each(PROVIDERS)('%s accepts the history', (provider) => {
  test.each([
    ['fewer tools', { activeTools: ['look'] }],
    ['no tools', { activeTools: [] }],
    ['another system prompt', { system: 'Be long.' }],
    ['no choice of tools', { modelOptions: { toolChoice: 'none' } }],
  ])('when every other step has %s', async (_, changes) => {
    const mock = await startMock(provider, [LOOK, LOOK, LOOK, LOOK, 'Done'])
    const result = await watch(agentOn(mock, { prepareStep: ({ step }) => (step % 2 ? {} : changes) }).run('Go'))
    expect([refusals(mock), result.status]).toEqual([[], 'completed'])
  })

  test.each(PROVIDERS)('when steps alternate with %s', async (second) => {
    const mocks = [await startMock(provider, [LOOK, LOOK, 'Done']), await startMock(second, [LOOK, LOOK])]
    const prepareStep = ({ step }) => ({ model: mocks[(step - 1) % 2].model })
    const result = await watch(agentOn(mocks[0], { prepareStep }).run('Go'))
    expect([result.status, result.usage.outputTokens]).toEqual(['completed', 5 * USAGE.output])
    for (const mock of mocks) mock.assertAppendOnly()
  })

  test('when a summary comes between changes of tools', async () => {
    const steps = [LOOK, LOOK, { error: { status: 400, message: 'prompt is too long' } }, LOOK, LOOK, LOOK, 'Done']
    const mock = await startMock(provider, ({ text }) => (text.includes('<conversation>') ? 'Short' : steps.shift()))
    const prepareStep = ({ step }) => (step % 2 ? {} : { activeTools: ['look'] })
    const { text, messages } = await watch(agentOn(mock, { prepareStep }).run('Go'))
    expect([refusals(mock), text]).toEqual([[], 'Done'])
    expect(messages.flatMap((message) => partsOf(message, 'compaction'))).toHaveLength(1)
  })

  test('as a fallback in mid-turn, and the first model accepts it again in the next turn', async () => {
    const broken = { reasoning: 'Lost thought.', text: 'Lost words', calls: [{ name: 'pay' }], truncate: true }
    const first = await startMock(provider === 'anthropic' ? 'openai' : 'anthropic', [LOOK, broken, broken, 'Back'])
    const second = await startMock(provider, [LOOK, LOOK, 'Done'])
    const agent = agentOn(first, { fallbackModels: [second.model], maxRetries: 1 })
    const result = await watch(agent.run('Go'))
    expect(result).toMatchObject({ status: 'completed', text: 'Done' })
    expect(JSON.stringify([result.messages, second.requests.map(({ text }) => text)])).not.toMatch(/Lost|pay done/)
    expect(result.retries).toMatchObject([{ attempt: 1 }, { attempt: 2, delayMs: 0 }])
    expect(notices(result)).toMatchObject([
      {
        code: 'model-fallback',
        message: expect.stringMatching(`${first.modelId} failed.*${second.modelId} takes over`),
      },
    ])
    // The fallback's reasoning is bound to the fallback, from its first step on.
    const prefixes = result.messages.flatMap((message) => partsOf(message, 'step-start')).map(({ prefix }) => prefix)
    expect(prefixes.map((prefix) => prefixes.indexOf(prefix))).toEqual([0, 1, 1, 1])
    expect(await agent.run('More', { history: result.messages }).result).toMatchObject({ text: 'Back' })
    for (const mock of [first, second]) mock.assertAppendOnly()
  })
})

test('a step that changes nothing, in a new object, keeps the reasoning and the cache', async () => {
  const mock = await startMock('anthropic', [LOOK, LOOK, 'Done'])
  const prepareStep = ({ step }) => ({ activeTools: step % 2 ? ['look', 'pay'] : ['pay', 'look', 'pay'] })
  await watch(agentOn(mock, { prepareStep }).run('Go'))
  mock.assertAppendOnly()
  expect(mock.requests[2].text.match(/I should look/g)).toHaveLength(2)
})

test('a provider that refuses calls in a request without tools gets them as text', async () => {
  const mock = await startMock('anthropic', ({ body, text, index }) => {
    if (index === 0) return LOOK
    const message = 'Requests which include `tool_use` or `tool_result` blocks must define `tools`.'
    return !body.tools && text.includes('tool_use') ? { error: { status: 400, message } } : 'Done'
  })
  const result = await watch(
    agentOn(mock, { prepareStep: ({ step }) => (step > 1 ? { activeTools: [] } : {}) }).run('Go'),
  )
  expect([result.text, notices(result)]).toMatchObject(['Done', [{ code: 'request-simplified' }]])
  expect(mock.requests.at(-1).text).toContain('look done')
})

describe('fallbackModels', () => {
  async function setUp(scripts, options = {}) {
    const mocks = await Promise.all(scripts.map((script, index) => startMock(PROVIDERS[index], script)))
    const agent = agentOn(mocks[0], {
      fallbackModels: mocks.slice(1).map(({ model }) => model),
      maxRetries: 1,
      ...options,
    })
    return { agent, mocks, counts: () => mocks.map(({ requests }) => requests.length) }
  }

  test.each([
    ['an outage', { status: 503 }, 2],
    ['a rate limit that lasts an hour', { status: 429, headers: { 'retry-after': '3600' } }, 1],
    ['a wrong key', { status: 401 }, 1],
    ['an unknown model', { status: 404 }, 1],
    ['spent credit', { status: 400, message: 'Your credit balance is too low' }, 1],
  ])('take over after %s, for the rest of the run', async (_, error, tries) => {
    const { agent, counts } = await setUp([() => ({ error }), [LOOK, 'Done']])
    expect(await watch(agent.run('Go'))).toMatchObject({ status: 'completed', text: 'Done' })
    expect(counts()).toEqual([tries, 2])
  })

  test.each([
    ['model-rejected', 'This violates our content policy.'],
    ['context-overflow', 'prompt is too long: 300000 tokens > 200000 maximum'],
  ])('are not asked after %s', async (code, message) => {
    const { agent, counts } = await setUp([() => ({ error: { status: 400, message } }), ['Done']])
    expect([(await watch(agent.run('Go'))).error.code, counts()[1]]).toEqual([code, 0])
  })

  test('are tried in order, each with its retries, and the last error names the earlier ones', async () => {
    const { agent, counts } = await setUp([
      () => DOWN,
      [{ error: { status: 401 } }],
      () => ({ text: 'Half', truncate: true }),
    ])
    const { error, text } = await watch(agent.run('Go'))
    expect([counts(), error.code, text]).toEqual([[2, 1, 2], 'stream-truncated', 'Half'])
    expect(error.message).toMatch(/Before it, anthropic.* \(model-unavailable\), and openai.* \(model-auth\)\.$/)
  })

  test('give way to the first model again if they fail in a later step', async () => {
    const { agent, counts } = await setUp(
      [
        [DOWN, LOOK, 'Done'],
        [LOOK, DOWN],
      ],
      { maxRetries: 0 },
    )
    expect([(await watch(agent.run('Go'))).text, counts()]).toEqual(['Done', [3, 2]])
  })

  test('stand in for a model that prepareStep makes anew for each step', async () => {
    const { agent, mocks, counts } = await setUp([() => DOWN, [LOOK, 'Done']], { maxRetries: 0 })
    const prepareStep = () => ({ model: new Proxy(mocks[0].model, {}), activeTools: ['look'] })
    expect([(await watch(agent.with({ prepareStep }).run('Go'))).text, counts()]).toEqual(['Done', [1, 2]])
    expect(mocks[1].requests[0].text).not.toContain('"pay"')
  })

  test('may have the name of the first model, as in another region', async () => {
    const mocks = [await startMock('anthropic', [LOOK, DOWN]), await startMock('anthropic', [LOOK, 'Done'])]
    const agent = agentOn(mocks[0], { fallbackModels: [mocks[1].model], maxRetries: 0 })
    expect([(await watch(agent.run('Go'))).text, mocks[0].requests.length]).toEqual(['Done', 2])
    mocks[1].assertAppendOnly()
  })

  test('have plainer forms of their own', async () => {
    const picky = ({ text }) =>
      text.includes('input_image') ? { error: { status: 400, message: 'Images are not supported' } } : 'Done'
    const { agent, mocks } = await setUp([[DOWN, 'Back'], picky], { maxRetries: 0 })
    const result = await watch(
      agent.run([
        { type: 'text', text: 'See' },
        { type: 'file', mediaType: 'image/png', data: 'AAAA' },
      ]),
    )
    expect(notices(result).map(({ code }) => code)).toEqual(['model-fallback', 'request-simplified'])
    await agent.run('More', { history: result.messages }).result
    expect(mocks[0].requests[1].text).toContain('image/png')
  })

  test("write the summary too, without the failed model's text, and prepareStep then sees it", async () => {
    const seen = []
    const { agent, counts } = await setUp([[{ text: 'Lost', truncate: true }], ['Short', 'Done']], {
      ...{ maxRetries: 0, contextWindow: 1_000 },
      prepareStep: ({ messages }) => void seen.push(textOf(messages[0])),
    })
    const history = [
      { role: 'user', content: 'word '.repeat(1_000) },
      { role: 'assistant', content: 'Yes.' },
    ]
    const run = agent.run('Go', { history })
    await until(run, 'notice', { code: 'model-fallback' })
    expect([(await run.result).text, counts(), seen]).toEqual(['Done', [1, 2], [expect.stringMatching(/\n\nShort$/)]])
  })

  describe.each(STOP_MODES)('a %s stop', (mode) => {
    test.each([
      ["the first model's", DOWN, [1, 0, 0]],
      ["a fallback's", { error: { status: 401 } }, [1, 1, 0]],
    ])('ends %s backoff, and no other model is asked', async (_, reply, expected) => {
      const { agent, counts } = await setUp([[reply], [DOWN], ['Done']], { retryDelayMs: 30_000 })
      const run = agent.run('Go')
      for await (const event of run) if (event.type === 'retry' && event.delayMs > 0) run.stop(mode)
      expect([(await run.result).status, counts()]).toEqual([mode === 'force' ? 'aborted' : 'stopped', expected])
    })
  })

  test('are not asked if the first model fails after a graceful stop, and its text is kept', async () => {
    const { agent, mocks, counts } = await setUp([[{ text: 'Half', truncate: true, hold: true }], ['Done']], {
      maxRetries: 0,
    })
    const run = agent.run('Go')
    await until(run, 'text-delta')
    run.stop('graceful')
    mocks[0].requests[0].release()
    expect([await run.result, counts()]).toMatchObject([{ status: 'stopped', text: 'Half' }, [1, 0]])
  })
})
