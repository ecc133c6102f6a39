import { describe, expect, test } from 'vitest'
import { Agent, agentTool, applyEvent, coordinate, detached } from '../../src/exports/core.ts'
import { startMock } from '../support/mock/index.ts'
import {
  agentWith,
  calling,
  callOf,
  callsOf,
  eventsOf,
  latch,
  never,
  statusesOf,
  tool,
  until,
  untilAborted,
} from '../support/runs.ts'

const delegating = (name = 'child') => ({ calls: [{ name, callId: name, args: { prompt: 'work' } }] })
const asTool = (agent, options = {}) => agentTool(agent, { name: 'child', description: 'child', ...options })
const parentOf = (agent, options) => agentWith([delegating(), 'done'], { tools: [asTool(agent, options)] })

describe('sub-agents', () => {
  test.each(['graceful', 'auto', 'force'])(
    'a stop in %s mode reaches three levels down, with no signal passed',
    async (mode) => {
      const mock = await startMock('anthropic', [{ text: ['partial'], hold: true }])
      let leaf
      const byHand = tool('by-hand', async () => {
        leaf = new Agent({ model: mock.model }).run('work')
        return (await leaf.result).text
      })
      const run = parentOf(parentOf(agentWith([calling('by-hand')], { tools: [byHand] }))).run('go')
      const request = await mock.request(0)
      await until(leaf, 'text-delta')
      run.stop(mode)
      expect(await until(leaf, 'stopping')).toMatchObject({ mode })
      if (mode === 'graceful') request.release()

      const status = mode === 'force' ? 'aborted' : 'stopped'
      expect(await run.result).toMatchObject({ status, abandoned: [] })
      expect(await leaf.result).toMatchObject({ status, cause: { source: 'parent' }, text: 'partial' })
      expect((await request.closed).byClient).toBe(mode !== 'graceful')
      expect(statusesOf(await run.result)).toEqual({ child: 'aborted' })
    },
  )

  test("a tool that returns a stopped child's text is aborted, with that text", async () => {
    const { open, opened } = latch()
    const byHand = tool('by-hand', async () => {
      const child = agentWith([{ text: ['half an'], hold: true }]).run('work')
      await until(child, 'text-delta').then(open)
      return (await child.result).text
    })
    const run = agentWith([calling('by-hand')], { tools: [byHand] }).run('go')
    await opened
    run.stop()
    expect(callOf(await run.result, 'by-hand')).toMatchObject({
      status: 'aborted',
      content: expect.stringContaining('half an'),
    })
  })

  test("a child's timeout fails its call with its text so far, and the parent goes on", async () => {
    const result = await parentOf(agentWith([{ text: 'so far', hold: true }]), { timeoutMs: 1_000 }).run('go').result
    expect(callOf(result, 'child')).toMatchObject({
      status: 'failed',
      content: expect.stringMatching(/timed out[\s\S]*so far/),
    })
    expect(result).toMatchObject({ status: 'completed', text: 'done', usage: { incomplete: true } })
  })

  test('the parent hears which calls a stopped child had made, but not those that never ran', async () => {
    const { open, opened } = latch()
    const tools = [
      tool('write', () => 'written'),
      { ...tool('build', (_, { signal }) => Promise.all([open(), untilAborted(signal)])), exclusive: true },
    ]
    const steps = [
      { calls: [{ name: 'write', args: { path: 'a' } }] },
      { calls: [{ name: 'build' }, { name: 'write' }] },
    ]
    const run = parentOf(agentWith(steps, { tools })).run('go')
    await opened
    run.stop('force')
    const { content } = callOf(await run.result, 'child')
    expect(content).toContain('Its calls:\n- write (succeeded) {"path":"a"}\n- build (aborted) {}')
    expect(content).not.toContain('skipped')
  })

  test("a child's failure fails its call with its text so far", async () => {
    const child = agentWith([{ text: 'so far', error: new Error('broken') }], { maxRetries: 0 })
    const call = callOf(await parentOf(child).run('go').result, 'child')
    expect(call).toMatchObject({ status: 'failed', content: expect.stringMatching(/broken[\s\S]*so far/) })
  })

  test('a child adds to the usage, inherits the context, uses no ports, and shows as updates', async () => {
    const published = []
    const ports = { eventPublishers: [{ publish: (event) => published.push(event) }] }
    const probe = tool('probe', (_, { context, worktree, sessionId }) => `${context} ${worktree} ${sessionId}`)
    const child = agentWith([calling('probe'), 'word '.repeat(3_000)], { tools: [probe], ports })
    const run = parentOf(child).run('go', { context: 'u1', worktree: '/w', sessionId: 's' })
    const result = await run.result
    const events = await eventsOf(run)
    expect(result.usage.outputTokens).toBe(3_003)
    expect(published).toEqual([])
    expect(callsOf(callOf(result, 'child').transcript)).toMatchObject([{ content: 'u1 /w s' }])
    expect(events.reduce(applyEvent, [])).toEqual(result.messages)
    expect(events.length).toBeLessThan(40)
  })

  test("a deaf tool in a child is named in the parent's result", async () => {
    const { open, opened } = latch()
    const child = agentWith([calling('deaf')], { tools: [tool('deaf', () => open() ?? never())], graceMs: 60_000 })
    const run = parentOf(child).with({ graceMs: 10 }).run('go')
    await opened
    run.stop('force')
    const result = await run.result
    expect([statusesOf(result), result.abandoned]).toMatchObject([{ child: 'aborted' }, [{ name: 'deaf' }]])
  })

  test('a run that its tool did not wait for ends with the call, unless it is detached', async () => {
    const runs = []
    const start = () => agentWith([{ text: 'hi', hold: true, ...calling('x') }]).run('work')
    const forget = tool('forget', async () => {
      runs.push(start(), detached(start))
      await until(runs[0], 'text-delta')
    })
    await agentWith([calling('forget'), 'done'], { tools: [forget] }).run('go').result
    runs[1].stop()
    expect(await Promise.all(runs.map((run) => run.result))).toMatchObject([
      { status: 'aborted', cause: { source: 'parent' } },
      { status: 'stopped', cause: { source: 'user' } },
    ])
  })

  test('endless delegation meets the depth limit', async () => {
    const recurse = tool('recurse', async () => {
      const { text, error } = await agent.run('deeper').result
      return error?.code ?? text
    })
    const script = ({ prompt }) => (prompt.length === 1 ? calling('recurse') : prompt.at(-1).content[0].output.value)
    const agent = agentWith(script, { tools: [recurse] })
    expect((await agent.run('go').result).text).toBe('too-deep')
  })

  test('a child that ends through a tool answers with its result', async () => {
    const tools = [tool('answer', () => ({ content: '42', terminate: true }))]
    expect(callOf(await parentOf(agentWith([calling('answer')], { tools })).run('go').result, 'child').content).toBe(
      '42',
    )
  })

  test('agentTool is exclusive unless all its tools only read', () => {
    const reads = tool('reads', () => '', { readOnly: true })
    expect(asTool(agentWith([], { tools: [reads] })).exclusive).toBe(false)
    expect(asTool(agentWith([], { tools: [reads, tool('writes', () => '')] })).exclusive).toBe(true)
  })
})

describe('coordinate', () => {
  const first = { name: 'first', run: () => 1 }
  const last = { name: 'last', run: ({ outputs }) => outputs.first + 1 }

  test('hands each phase the earlier outputs', async () => {
    expect(await coordinate([first, last])).toEqual({
      status: 'completed',
      phases: [
        { name: 'first', status: 'completed', output: 1 },
        { name: 'last', status: 'completed', output: 2 },
      ],
    })
  })

  test.each([
    ['timed-out', { timeoutMs: 10 }, {}, never],
    ['failed', {}, {}, () => Promise.reject(new Error('no'))],
    ['aborted', {}, { timeoutMs: 10 }, ({ signal }) => untilAborted(signal)],
  ])('a phase that ends %s aborts what it started, and the rest is skipped', async (status, onPhase, options, work) => {
    let started
    const run = (input) => {
      started = agentWith([{ hold: true }]).run('work')
      return work(input)
    }
    const result = await coordinate([first, { name: 'middle', run, ...onPhase }, last], { graceMs: 5, ...options })
    expect(result).toMatchObject({ status: 'aborted', phases: [{ output: 1 }, { status }, { status: 'skipped' }] })
    expect((await started.result).status).toBe('aborted')
  })

  test('starts nothing under a signal that has fired', async () => {
    const result = await coordinate([first], { signal: AbortSignal.abort() })
    expect(result).toMatchObject({ cause: { source: 'abort-signal' }, phases: [{ status: 'skipped' }] })
  })
})
