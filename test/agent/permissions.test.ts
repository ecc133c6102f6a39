import { setImmediate as nextTurn } from 'node:timers/promises'
import { describe, expect, test, vi } from 'vitest'
import { agentTool } from '../../src/exports/core.ts'
import { agentWith, callsOf, eventsOf, latch, never, tool, until, untilAborted } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'

const tools = [
  tool('look', () => 'seen', { readOnly: true }),
  tool('change', () => 'changed', { writes: ({ path = 'file' }) => [path] }),
  tool('shell', () => 'ran'),
  tool('risky', () => 'ran'),
  tool('slow', (_, { signal }) => untilAborted(signal), { siblingAbort: false }),
]

/** One call for each step. */
const steps = (...calls) => calls.map((call) => ({ calls: [typeof call === 'string' ? { name: call } : call] }))
const risky = (n) => ({ name: 'risky', args: { n } })
const denyRisky = ({ name }) => (name === 'risky' ? 'deny' : 'allow')

async function outcome(replies, permissions, options = {}) {
  const run = agentWith([...replies, 'done'], { tools, permissions, ...options }).run('go', { worktree: scratchDir() })
  const result = await run.result
  const events = await eventsOf(run)
  const of = (type) => events.filter((event) => event.type === type)
  const asked = of('permission-asked').map(({ name }) => name)
  return {
    ...result,
    asked,
    opened: of('breaker-open').length,
    statuses: callsOf(result.messages).map(({ status }) => status),
  }
}

describe('modes and rules', () => {
  test.each([
    ['ask', ['change', 'change', 'shell']],
    ['accept-edits', ['change', 'shell']],
    ['auto', []],
  ])('%s asks about %j', async (mode, asked) => {
    const replies = steps('look', 'change', { name: 'change', args: { path: '../outside' } }, 'shell')
    expect(await outcome(replies, { mode, ask: () => 'allow' })).toMatchObject({
      asked,
      statuses: Array(4).fill('succeeded'),
    })
  })

  test('rules come first, and deny wins', async () => {
    const rules = [
      { action: 'allow', tool: '*' },
      { action: 'deny', tool: 'look' },
      { action: 'ask', tool: 'change' },
    ]
    const result = await outcome(steps('look', 'change', 'shell'), { mode: 'ask', rules, ask: () => 'allow' })
    expect(result).toMatchObject({ asked: ['change'], statuses: ['denied', 'succeeded', 'succeeded'] })
  })

  test('with nobody to ask, an ask is a denial', async () => {
    expect((await outcome(steps('shell'), { mode: 'auto', decide: () => 'ask' })).statuses).toEqual(['denied'])
  })

  test('always covers the same tool, but only the same command', async () => {
    const shell = (command) => ({ name: 'shell', args: { command } })
    const result = await outcome(steps(risky(1), risky(2), shell('ls'), shell('ls'), shell('rm x')), {
      ask: () => 'always',
    })
    expect(result.asked).toEqual(['risky', 'shell', 'shell'])
  })

  test("always withdraws the other sub-agents' open questions that it covers, and no other", async () => {
    const helpers = [risky(1), risky(2), 'shell'].map((call, at) =>
      agentTool(agentWith([...steps(call), 'done'], { tools }), { name: `helper${at}`, description: 'Helps' }),
    )
    const [allAsked, withdrawn] = [latch(), latch()]
    let asked = 0
    async function ask({ name, args }, signal) {
      if (++asked === 3) allAsked.open()
      if (args.n === 2) return untilAborted(signal).finally(withdrawn.open)
      await (name === 'risky' ? allAsked : withdrawn).opened
      return name === 'risky' ? 'always' : 'deny'
    }
    const calls = helpers.map(({ name }) => ({ name, args: { prompt: 'Go' } }))
    const { messages } = await outcome(
      [{ calls }],
      { ask },
      { tools: helpers.map((each) => ({ ...each, exclusive: false })) },
    )
    const statuses = callsOf(messages).map(({ transcript }) => callsOf(transcript)[0].status)
    expect(statuses).toEqual(['succeeded', 'succeeded', 'denied'])
  })

  test.each([() => 'yes', () => Promise.reject(new Error('down'))])('a broken ask runs nothing', async (ask) => {
    expect((await outcome(steps('shell'), { ask })).statuses).toEqual(['failed'])
  })

  test.each(['graceful', 'auto', 'force'])(
    'a %s stop ends an approval, and a late allow runs nothing',
    async (mode) => {
      const { open, opened } = latch()
      const execute = vi.fn()
      const run = agentWith(steps('it'), { tools: [tool('it', execute)], permissions: { ask: () => opened } }).run('go')
      await until(run, 'permission-asked')
      run.stop(mode)
      expect(callsOf((await run.result).messages)).toMatchObject([{ status: 'skipped' }])
      expect(await until(run, 'permission-replied')).toMatchObject({ reply: 'cancelled' })
      open('allow')
      await nextTurn()
      expect(execute).not.toHaveBeenCalled()
    },
  )
})

describe('the breaker', () => {
  const auto = { mode: 'auto', decide: denyRisky }

  test('stays closed at two denials; a change resets the count, and a read does not', async () => {
    expect(await outcome(steps('risky', 'risky', 'change', 'risky', 'risky'), auto)).toMatchObject({
      opened: 0,
      status: 'completed',
    })
    expect(await outcome(steps('risky', 'risky', 'look', 'risky'), auto)).toMatchObject({
      opened: 1,
      status: 'aborted',
      cause: { source: 'permission-breaker' },
    })
  })

  test.each([
    ['ask', ['change', 'shell']],
    ['accept-edits', ['shell']],
  ])('once open, falls back to %s and suspends decide and allow rules', async (fallbackMode, asked) => {
    const permissions = { ...auto, fallbackMode, rules: [{ action: 'allow', tool: 'shell' }], ask: () => 'allow' }
    const result = await outcome(steps('risky', 'risky', 'risky', 'look', 'change', 'shell'), permissions)
    expect(result).toMatchObject({ opened: 1, asked, status: 'completed' })
  })

  test('never loosens the mode', async () => {
    const permissions = { mode: 'ask', fallbackMode: 'accept-edits', maxDenials: 1, ask: denyRisky }
    expect((await outcome(steps('risky', 'change'), permissions)).asked).toEqual(['risky', 'change'])
  })

  test('aborts running calls that nobody confirmed', async () => {
    const replies = [{ calls: [{ name: 'slow' }, risky(1), risky(2), risky(3)] }]
    const result = await outcome(replies, { ...auto, ask: never }, { siblingAbort: false })
    expect(result).toMatchObject({ status: 'completed', statuses: ['aborted', 'denied', 'denied', 'denied'] })
  })

  test('a refused call that the model repeats is denied unasked, and counts', async () => {
    const result = await outcome(steps('risky', 'risky', 'risky'), { ask: () => 'deny' })
    expect(result).toMatchObject({ asked: ['risky'], statuses: ['denied', 'denied', 'denied'], opened: 1 })
  })

  test("beforeToolCall's denials do not count", async () => {
    const result = await outcome(steps('shell', 'shell', 'shell'), auto, { beforeToolCall: () => ({ deny: 'no' }) })
    expect(result).toMatchObject({ opened: 0, status: 'completed' })
  })

  test.each([
    [undefined, { status: 'aborted', cause: { source: 'permission-breaker' }, asked: [] }],
    [() => 'allow', { status: 'completed', asked: ['shell'] }],
  ])('counts across sub-agents (ask: %s)', async (ask, expected) => {
    const child = agentTool(agentWith([...steps('risky', 'risky', 'shell'), 'done'], { tools }), {
      description: 'child',
    })
    const replies = steps('risky', { name: 'agent', args: { prompt: 'work' } })
    expect(await outcome(replies, { ...auto, ask }, { tools: [...tools, child] })).toMatchObject({
      opened: 1,
      ...expected,
    })
  })
})

test("a sub-agent's deny rule also binds the agents that it delegates to", async () => {
  const delegate = steps({ name: 'agent', args: { prompt: 'work' } })
  const asTool = (replies, options) => agentTool(agentWith([...replies, 'done'], options), { description: '' })
  const permissions = { rules: [{ action: 'deny', tool: 'shell' }] }
  const child = asTool(delegate, { tools: [asTool(steps('shell'), { tools })], permissions })
  const { messages } = await outcome(delegate, { mode: 'auto' }, { tools: [child] })
  expect(callsOf(callsOf(callsOf(messages)[0].transcript)[0].transcript)).toMatchObject([{ status: 'denied' }])
})

test('a sub-agent that its own breaker ends fails its call', async () => {
  const child = agentTool(agentWith(steps('shell', 'shell', 'shell'), { tools, permissions: {} }), { description: '' })
  const result = await outcome(steps({ name: 'agent', args: { prompt: 'work' } }), undefined, { tools: [child] })
  expect(result).toMatchObject({ status: 'completed', statuses: ['failed'] })
})

test("a sub-agent's own permissions can tighten its parent's, but not loosen them", async () => {
  const permissions = {
    mode: 'auto',
    rules: [
      { action: 'deny', tool: 'look' },
      { action: 'allow', tool: 'shell' },
    ],
  }
  const child = agentTool(agentWith([...steps('look', 'shell'), 'done'], { tools, permissions }), {
    description: 'child',
  })
  const { messages } = await outcome(
    steps({ name: 'agent', args: { prompt: 'work' } }),
    { mode: 'ask' },
    { tools: [child] },
  )
  expect(callsOf(callsOf(messages)[0].transcript)).toMatchObject([{ status: 'denied' }, { status: 'denied' }])
})
