import { describe, expect, test } from 'vitest'
import { Agent, agentTool } from '../../src/exports/core.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { startMock } from '../support/mock/index.ts'
import { agentWith, callsOf, eventsOf, tool } from '../support/runs.ts'
import { startSession } from '../support/sessions.ts'

async function outcomeOf(run) {
  const events = await eventsOf(run)
  return { ...(await run.result), notices: events.filter(({ type }) => type === 'notice'), finish: events.at(-1) }
}

describe('a model that repeats itself', () => {
  let polls = 0
  const tools = [
    tool('edit', () => Promise.reject(new Error('No match'))),
    tool('test', () => Promise.reject(new Error(`1 failed in ${polls++}ms`))),
    tool('read', () => 'the same'),
    tool('poll', () => `${polls++} done`),
  ]

  /** Runs a model that makes the call `callAt(step)` in every step, until it gives none. */
  async function play(callAt, { provider = 'real', ...options } = {}) {
    const warnedAt = []
    let steps = 0
    const script = ({ prompt }) => {
      if (JSON.stringify(prompt.at(-1)).includes('Try another way')) warnedAt.push(steps)
      const call = callAt(steps++, warnedAt.length > 0)
      return call ? { calls: [call] } : 'Done'
    }
    const outcome = await outcomeOf(
      new Agent({ model: scriptedModel(script, { provider }), tools, ...options }).run('Go'),
    )
    return { ...outcome, steps, warnedAt }
  }

  test.each([
    ['a failing call', () => ({ name: 'edit' }), 5, 21],
    ['a failing call that prints its duration', () => ({ name: 'test' }), 5, 21],
    ['a call that succeeds', () => ({ name: 'read' }), 11, 21],
    ['a tool that does not exist', () => ({ name: 'made_up' }), 5, 21],
    ['two calls in turn', (step) => ({ name: step % 2 ? 'edit' : 'read' }), 6, 22],
    ['a cycle of five', (step) => ({ name: 'read', args: { file: step % 5 } }), 15, 25],
    ['arguments in another order', (n) => ({ name: 'edit', args: n % 2 ? '{"a":1,"b":2}' : '{"b":2,"a":1}' }), 5, 21],
  ])('with %s is warned once, and then its run ends', async (_, callAt, warning, steps) => {
    expect(await play(callAt)).toMatchObject({
      ...{ status: 'failed', error: { code: 'repeated-calls' }, notices: [{ code: 'repeated-calls' }] },
      ...{ warnedAt: [warning], steps },
    })
  })

  test.each([
    ['polls with changing results', (step) => step < 30 && { name: 'poll' }, {}],
    ['polls between equal calls', (step) => step < 50 && { name: step % 2 ? 'poll' : 'read' }, {}],
    ['changes its arguments', (step) => step < 30 && { name: 'edit', args: { step } }, {}],
    ['is scripted to repeat a success', (step) => step < 30 && { name: 'read' }, { provider: 'scripted' }],
    ['has the check turned off', (step) => step < 30 && { name: 'edit' }, { maxRepeats: Number.POSITIVE_INFINITY }],
  ])('is left alone if it %s', async (_, callAt, options) => {
    expect(await play(callAt, options)).toMatchObject({ status: 'completed', notices: [], warnedAt: [] })
  })

  test.each([
    ['fails', 'edit', {}],
    ['has a limit of its own', 'read', { maxRepeats: 5 }],
  ])('is ended even if it is scripted, where it %s', async (_, name, options) => {
    const { error } = await play(() => ({ name }), { provider: 'scripted', ...options })
    expect(error.code).toBe('repeated-calls')
  })

  test('completes if it heeds the warning', async () => {
    expect(await play((_, warned) => !warned && { name: 'edit' })).toMatchObject({ status: 'completed', steps: 6 })
  })

  test('gets its warning under the lowest limit too', async () => {
    expect(await play(() => ({ name: 'read' }), { maxRepeats: 2 })).toMatchObject({ warnedAt: [2], steps: 3 })
  })
})

const chat = (delta, finish_reason) => ({ lines: [JSON.stringify({ choices: [{ delta, finish_reason }] })] })
const LOOK = { calls: [{ name: 'look' }] }
const THINKING = { reasoning_content: 'Hm' }

describe('a turn that ends with no answer', () => {
  async function play(replies) {
    const { model } = await startMock('openai-compatible', replies)
    return outcomeOf(new Agent({ model, tools: [tool('look', () => 'seen')] }).run('Go'))
  }

  test.each([
    ['nothing', [chat({}, 'stop')], 'stop', /empty reply/],
    ['blanks', [chat({ content: '\n\n' }, 'stop')], 'stop', /empty reply/],
    ['only reasoning', [chat(THINKING, 'length')], 'length', /only reasoning.*limit of output/],
    ['only reasoning after a call', [LOOK, chat(THINKING, 'length')], 'length', /only reasoning/],
    ['a filter', [chat({}, 'sensitive')], 'content-filter', /content filter/],
    ['a call that was lost', [LOOK, chat({}, 'tool_calls')], 'tool-calls', /no call came/],
    [
      'a call that was lost after text',
      [chat({ content: 'I will look.' }, 'tool_calls')],
      'tool-calls',
      /no call came/,
    ],
    ['nothing after a failed call', [{ calls: [{ name: 'made_up' }] }, chat({}, 'stop')], 'stop', /empty reply/],
  ])('says so for %s', async (_, replies, finishReason, message) => {
    expect(await play(replies)).toMatchObject({
      ...{ status: 'completed', finishReason, finish: { finishReason } },
      notices: [{ code: 'empty-reply', message: expect.stringMatching(message) }],
    })
  })

  test('is normal straight after the results of calls', async () => {
    expect(await play([LOOK, chat({}, 'stop')])).toMatchObject({ status: 'completed', notices: [] })
  })
})

describe('finishReason', () => {
  test("belongs to a session's turn, also when it is read from the store", async () => {
    const { model } = await startMock('openai-compatible', [chat({ content: 'Half' }, 'length'), 'Whole', 'The gist'])
    const { session } = await startSession(new Agent({ model }))
    expect(await (await session.prompt('One', { id: 'msg_one' })).result).toMatchObject({ finishReason: 'length' })
    expect(await (await session.prompt('Two')).result).toMatchObject({ finishReason: 'stop' })
    expect(await (await session.prompt('One', { id: 'msg_one' })).result).toMatchObject({ finishReason: 'length' })
    expect(await session.compact()).not.toHaveProperty('finishReason')
  })

  test('is absent if no reply began', async () => {
    const { messages: history } = await agentWith(['Hi']).run('One').result
    const result = await agentWith([]).run('Two', { history, signal: AbortSignal.abort() }).result
    expect(result).not.toHaveProperty('finishReason')
  })

  test("tells an agent that its sub-agent's report is not whole", async () => {
    const { model } = await startMock('openai-compatible', [chat({ content: 'Half' }, 'length')])
    const tools = [agentTool(new Agent({ model }), { description: 'Helps' })]
    const lead = agentWith([{ calls: [{ name: 'agent', args: { prompt: 'Help' } }] }, 'Done'], { tools })
    expect(callsOf((await lead.run('Go').result).messages)[0].content).toMatch(/^Half\n.*cut off: length/)
  })
})
