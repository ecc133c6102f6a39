import { expect, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { PROVIDERS, startMock } from '../support/mock/index.ts'
import { agentWith, calling, eventsOf, tool, until } from '../support/runs.ts'
import { startSession } from '../support/sessions.ts'

const TOO_LONG = { error: { status: 400, message: 'prompt is too long' } }
const isSummary = ({ text }) => text.includes('Summarise the conversation')
const compactions = (messages) => messages.flatMap(({ parts }) => parts.filter(({ type }) => type === 'compaction'))
const history = ['user', 'assistant', 'user', 'assistant'].map((role, n) => ({ role, content: `old${n} `.repeat(200) }))

test.each(PROVIDERS)(
  'on overflow, %s gets a summary in place of older turns, and the originals stay',
  async (provider) => {
    const step = { reasoning: 'thought', calls: [{ name: 'look' }] }
    const mock = await startMock(provider, [step, TOO_LONG, 'The gist', step, 'Done'])
    const result = await new Agent({ model: mock.model, tools: [tool('look', () => 'seen')] }).run('The task', {
      history,
    }).result
    expect(result).toMatchObject({ status: 'completed', text: 'Done' })
    expect(mock.requests[2].text).toContain('old0')
    expect(mock.requests[3].text).toMatch(/The gist.*The task.*seen/)
    expect(mock.requests[3].text).not.toContain('old0')
    // Reasoning is bound to what came before it, which has changed. Only that of `chatCompletions` is plain text.
    expect(/"thought"[,}]/.test(mock.requests[3].text)).toBe(provider === 'openai-compatible')
    expect(JSON.stringify(result.messages)).toContain('old0')
  },
)

test('near the limit, a long turn is compacted again and again, and keeps its prompt', async () => {
  const sizes = []
  const script = ({ prompt, tools }) => {
    if (!tools) return 'The gist'
    sizes.push(JSON.stringify(prompt).length / 4)
    expect(JSON.stringify(prompt)).toContain('The task')
    return sizes.length < 12 ? calling('read') : 'Done'
  }
  const agent = agentWith(script, { tools: [tool('read', () => 'x'.repeat(4_000))], contextWindow: 1_200 })
  const { status, messages } = await agent.run('The task').result
  expect([status, compactions(messages).length > 3]).toEqual(['completed', true])
  expect(Math.max(...sizes)).toBeLessThan(1_200)
})

test('an overflow that a summary does not cure fails the run, after one try', async () => {
  const mock = await startMock('anthropic', (request) => (isSummary(request) ? 'The gist' : TOO_LONG))
  expect((await new Agent({ model: mock.model }).run('Go', { history }).result).error.code).toBe('context-overflow')
  expect(mock.requests.map(isSummary)).toEqual([false, true, false])
})

test('a stop at the moment of an overflow starts no compaction', async () => {
  const mock = await startMock('anthropic', () => run.stop('graceful') ?? TOO_LONG)
  const run = new Agent({ model: mock.model }).run('Go', { history })
  expect((await eventsOf(run)).map(({ type }) => type)).not.toContain('compacting')
  expect([(await run.result).status, mock.requests.length]).toEqual(['stopped', 1])
})

test.each(['graceful', 'auto', 'force'])(
  'a %s stop ends a compaction, and leaves the history as it was',
  async (mode) => {
    const mock = await startMock('anthropic', ['Hello', { text: 'The gi', hold: true }, 'The gist', 'Hello again'])
    const { session } = await startSession(new Agent({ model: mock.model }))
    const { messages } = await (await session.prompt('First words')).result
    const compacting = session.compact()
    await until(session.events(), 'compacting')
    await (await mock.request(1)).held
    await session.stop(mode)
    expect([(await compacting).status, await session.messages()]).toEqual([
      mode === 'force' ? 'aborted' : 'stopped',
      messages,
    ])

    await session.compact()
    await (await session.prompt('Next')).result
    expect(mock.requests[3].text).toContain('The gist')
    expect(mock.requests[3].text).not.toContain('First words')
  },
)

const chat = (finish_reason) => ({
  lines: [JSON.stringify({ choices: [{ delta: { content: 'The gi' }, finish_reason }] })],
})
const noticesOf = async (run) => (await eventsOf(run)).filter(({ type }) => type === 'notice')

test.each([
  ['ends at the limit', chat('length'), /limit of output/],
  ['is filtered', chat('content_filter'), /content filter/],
  ['is recited', chat('RECITATION'), /content filter/],
  ['ends in an unknown way', chat('odd'), /unknown reason/],
  ['is empty', {}, /no summary/],
  ['is refused', { error: { status: 401 } }, /HTTP 401/],
])('a summary that %s leaves the history whole, is reported, and is not asked for again', async (_, reply, why) => {
  const step = { calls: [{ name: 'look' }] }
  const mock = await startMock('openai-compatible', [reply, step, step, 'Done'])
  const agent = new Agent({ model: mock.model, tools: [tool('look', () => 'seen')], contextWindow: 10 })
  const run = agent.run('Go', { history })
  expect(await noticesOf(run)).toMatchObject([{ code: 'compaction-failed', message: expect.stringMatching(why) }])
  const { status, messages } = await run.result
  expect([status, compactions(messages)]).toEqual(['completed', []])
  expect(mock.requests.map(isSummary)).toEqual([true, false, false, false])
  expect(mock.requests[3].text).toContain('old0')
})

test('a summary that was asked for fails if it is cut off', async () => {
  const mock = await startMock('openai-compatible', ['Hello', chat('length')])
  const { session } = await startSession(new Agent({ model: mock.model }))
  const { messages } = await (await session.prompt('First words')).result
  await expect(session.compact()).rejects.toMatchObject({ code: 'incomplete-summary' })
  expect(await session.messages()).toEqual(messages)
})

test('a summary that frees too little is reported, and no more are asked for', async () => {
  let [steps, summaries] = [0, 0]
  const script = ({ tools }) => (tools ? (++steps < 6 ? calling('read') : 'Done') : `Summary ${++summaries}`)
  const agent = agentWith(script, { tools: [tool('read', () => 'x'.repeat(4_000))], contextWindow: 1_200 })
  const run = agent.run('long '.repeat(800), { history })
  expect(await noticesOf(run)).toMatchObject([{ code: 'compaction-ineffective' }])
  expect([(await run.result).status, summaries]).toEqual(['completed', 1])
})

test('a window that fills in mid-reply is compacted, and the reply goes on', async () => {
  const lines = [
    { type: 'message_start', message: { id: 'm', usage: { input_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'First half' } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'model_context_window_exceeded' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  ].map((event) => JSON.stringify(event))
  const mock = await startMock('anthropic', [{ lines }, 'The gist', 'Second half'])
  const result = await new Agent({ model: mock.model }).run('Go', { history }).result
  expect(result).toMatchObject({ status: 'completed', text: 'Second half' })
  expect(mock.requests[2].text).toMatch(/The gist.*First half.*cut off/)
})

test('a message of a hundred times the window is summarised, though the first requests that fit leave no room', async () => {
  const mock = await startMock('openai-compatible', (request) => {
    if (request.text.length > 10_000) return TOO_LONG
    return !isSummary(request) ? 'Hello' : request.text.length > 6_000 ? chat('length') : 'The gist'
  })
  const agent = new Agent({ model: mock.model })
  const { error, messages } = await agent.run('word '.repeat(200_000)).result
  expect(error.code).toBe('context-overflow')
  expect(await agent.run('Hi', { history: messages }).result).toMatchObject({ status: 'completed', text: 'Hello' })
})
