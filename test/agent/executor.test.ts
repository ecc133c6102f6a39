import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { currentSignal } from '../../src/exports/core.ts'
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

const ok = tool('ok', () => 'fine')
const slow = tool('slow', (_, { signal, update }) => {
  update('half way')
  return untilAborted(signal)
})
const boom = tool('boom', () => Promise.reject(new Error('it broke')))

describe('scheduling', () => {
  test('calls run side by side, and the model gets the results in call order', async () => {
    const { open, opened } = latch()
    const tools = [tool('a', () => opened.then(() => sleep(1, 'A'))), tool('b', () => open() ?? 'B')]
    const agent = agentWith([calling('a', 'b'), 'done'], { tools })
    const events = await eventsOf(agent.run('go'))
    expect(events.filter(({ type }) => type === 'tool-end').map(({ name }) => name)).toEqual(['b', 'a'])
    expect(agent.options.model.requests[1].prompt.at(-1).content.map(({ output }) => output.value)).toEqual(['A', 'B'])
  })

  test('an exclusive call waits for earlier calls and holds later ones', async () => {
    const log = []
    const logged = (name, exclusive) =>
      tool(
        name,
        async () => {
          log.push(`+${name}`)
          await sleep(1)
          log.push(`-${name}`)
        },
        { exclusive },
      )
    const tools = [logged('a'), logged('b'), logged('x', () => true), logged('c'), logged('d')]
    await agentWith([calling('a', 'b', 'x', 'c', 'd'), 'done'], { tools }).run('go').result
    expect(log.join(' ')).toBe('+a +b -a -b +x -x +c +d -c -d')
  })

  test('no more than maxConcurrentTools run at once, and waiting does not count toward the timeout', async () => {
    let [now, most] = [0, 0]
    const work = tool('work', async () => {
      most = Math.max(most, ++now)
      await sleep(20)
      now--
    })
    const calls = Array(40).fill({ name: 'work' })
    const agent = agentWith([{ calls }, 'done'], { tools: [work], maxConcurrentTools: 2, toolTimeoutMs: 300 })
    const { messages } = await agent.run('go').result
    expect(most).toBe(2)
    expect(callsOf(messages).map(({ status }) => status)).toEqual(Array(40).fill('succeeded'))
  })
})

describe('a failure is a result that the model can read', () => {
  const typed = tool('typed', () => 'ran', { parameters: z.object({ n: z.number() }) })
  const plain = tool('plain', () => 'ran', { parameters: { type: 'object', required: ['n'] } })
  const tools = [
    ...[typed, plain, boom, { ...slow, timeoutMs: 5 }],
    tool('error', () => ({ content: 'no luck', isError: true })),
    tool('odd', () => ({ temperature: 20 })),
    tool('thrower', () => Promise.reject(undefined)),
  ]
  test.each([
    ['nothing', {}, /no tool "nothing".*typed/],
    ['typed', '{"n": ', /not a valid JSON object/],
    ['typed', { n: 'one' }, /n: .*expected number/],
    ['plain', {}, /required property "n"/],
    ['boom', {}, /it broke/],
    ['error', {}, /no luck/],
    ['odd', {}, /return a string/],
    ['thrower', {}, /undefined/],
    ['slow', {}, /timed out after 5 ms[\s\S]*half way/],
  ])('%s(%j)', async (name, args, expected) => {
    const result = await agentWith([{ calls: [{ name, args }] }, 'done'], { tools }).run('go').result
    expect(callsOf(result.messages)).toMatchObject([{ status: 'failed', content: expect.stringMatching(expected) }])
    expect(result.status).toBe('completed')
  })
})

describe('sibling abort', () => {
  const later = tool('later', () => 'ran', { exclusive: true })

  test('keeps finished results, aborts running calls, skips the rest and names the cause', async () => {
    const run = agentWith([calling('ok', 'slow', 'boom', 'later'), 'done'], { tools: [ok, slow, boom, later] }).run(
      'go',
    )
    const result = await run.result
    expect(statusesOf(result)).toEqual({ ok: 'succeeded', slow: 'aborted', boom: 'failed', later: 'skipped' })
    expect(callOf(result, 'slow').content).toMatch(/partly run: another call, boom, failed \(boom\)[\s\S]*half way/)
    expect(callOf(result, 'later').content).toMatch(/never started: another call, boom/)
    expect(await until(run, 'batch-end')).toMatchObject({
      succeeded: [{ name: 'ok' }],
      failed: [{ name: 'boom' }],
      aborted: [{ name: 'slow' }, { name: 'later' }],
    })
    expect(result.status).toBe('completed')
  })

  test.each([
    ['the tool', { siblingAbort: false }, {}],
    ['the agent', {}, { siblingAbort: false }],
  ])('is turned off on %s', async (_, onTool, onAgent) => {
    const spared = tool('spared', (_, { signal }) => sleep(10, 'ran', { signal }), onTool)
    const agent = agentWith([calling('spared', 'boom'), 'done'], { tools: [spared, boom], ...onAgent })
    expect(statusesOf(await agent.run('go').result).spared).toBe('succeeded')
  })

  test('a denial skips later calls and cuts none', async () => {
    const running = tool('running', (_, { signal }) => sleep(10, 'ran', { signal }))
    const beforeToolCall = ({ call }) => (call.name === 'boom' ? { deny: 'not today' } : undefined)
    const agent = agentWith([calling('running', 'boom', 'ok'), 'done'], { tools: [running, boom, ok], beforeToolCall })
    const result = await agent.run('go').result
    expect(statusesOf(result)).toEqual({ running: 'succeeded', boom: 'denied', ok: 'skipped' })
    expect(callOf(result, 'boom').content).toMatch(/denied.*not today/)
  })
})

describe('grace and abandonment', () => {
  test('a result returned in the grace time is kept', async () => {
    const commit = tool('commit', (_, { signal }) => untilAborted(signal).catch(() => sleep(5, 'committed')))
    const run = agentWith([calling('commit')], { tools: [commit] }).run('go')
    await until(run, 'tool-start')
    run.stop('force')
    expect(callOf(await run.result, 'commit')).toMatchObject({ status: 'succeeded', content: 'committed' })
  })

  test('a deaf tool is abandoned, cleaned up and fenced off from this run and the next', async () => {
    const [wake, woke] = [latch(), latch()]
    const inner = agentWith(['never asked'])
    let cleaned = 0
    const deaf = tool('deaf', async (_, ctx) => {
      ctx.defer(() => cleaned++)
      await wake.opened
      ctx.update('late')
      woke.open(await inner.run('sneak').result)
      throw new Error('late')
    })
    const published = []
    const ports = { eventPublishers: [{ publish: ({ event }) => published.push(event) }] }
    const agent = agentWith([calling('deaf'), { text: 'next', hold: true }], { tools: [deaf], graceMs: 10, ports })
    const run = agent.run('go')
    await until(run, 'tool-start')
    run.stop('force')
    const result = await run.result
    expect([result.abandoned, cleaned]).toEqual([[{ callId: 'deaf', name: 'deaf', status: 'abandoned' }], 1])

    const next = agent.run('again', { history: result.messages })
    wake.open()
    expect((await woke.opened).error.message).toMatch(/detached/)
    next.stop()
    expect(JSON.stringify([published, await next.result])).not.toContain('"late"')
    expect(inner.options.model.requests).toEqual([])
  })

  test('a deaf tool that times out stops its siblings, and the run goes on', async () => {
    const tools = [tool('deaf', never, { timeoutMs: 5 }), slow]
    const result = await agentWith([calling('deaf', 'slow'), 'done'], { tools, graceMs: 5 }).run('go').result
    expect(statusesOf(result)).toEqual({ deaf: 'abandoned', slow: 'aborted' })
    expect(result.status).toBe('completed')
  })
})

describe('what a tool gets and gives', () => {
  test('its signal is the ambient one, and its cleanups report their failures', async () => {
    const probe = tool('probe', (_, { signal, defer, context, worktree, sessionId }) => {
      defer(() => Promise.reject(new Error('stuck')))
      return { content: 'ran', details: { ambient: signal === currentSignal(), context, worktree, sessionId } }
    })
    const options = { context: 'u1', worktree: '/w', sessionId: 's' }
    const result = await agentWith([calling('probe'), 'done'], { tools: [probe] }).run('go', options).result
    expect(callOf(result, 'probe')).toMatchObject({
      content: 'ran\n[A cleanup failed: stuck]',
      details: { ambient: true, ...options },
    })
  })

  test('long output reaches the model as head and tail, and details never do', async () => {
    const big = tool('big', () => ({ content: `start${'x'.repeat(1e6)}end`, details: 'secret' }))
    const agent = agentWith([calling('big'), 'done'], { tools: [big] })
    await agent.run('go').result
    const sent = JSON.stringify(agent.options.model.requests[1].prompt)
    expect(sent).toMatch(/startx+\\n\[\.\.\. \d+ characters omitted \.\.\.\]\\nx+end/)
    expect(sent.length).toBeLessThan(51_000)
    expect(sent).not.toContain('secret')
  })

  test('changing its arguments does not rewrite the history', async () => {
    const mutate = tool('mutate', (args) => String(args.list.push(2)), { parameters: { type: 'object' } })
    const script = [{ calls: [{ name: 'mutate', args: { list: [1] } }] }, 'done']
    const { messages } = await agentWith(script, { tools: [mutate] }).run('go').result
    expect(callsOf(messages)).toMatchObject([{ status: 'succeeded', args: { list: [1] } }])
  })
})

describe('hooks', () => {
  test('afterToolCall sees every result, and may replace any field', async () => {
    const seen = {}
    const afterToolCall = ({ call, status }) => {
      seen[call.name] = status
      return { content: call.name === 'ok' ? 'redacted' : undefined, isError: call.name === 'ok' }
    }
    const tools = [{ ...ok, exclusive: true }, boom]
    const result = await agentWith([calling('ok', 'boom'), 'done'], { tools, afterToolCall }).run('go').result
    expect(seen).toEqual({ ok: 'succeeded', boom: 'skipped' })
    expect(callOf(result, 'ok')).toMatchObject({ status: 'failed', content: 'redacted' })
    expect(callOf(result, 'boom')).toMatchObject({
      status: 'skipped',
      content: expect.stringContaining('never started'),
    })
  })

  test.each(['beforeToolCall', 'afterToolCall'])('%s fails its call by throwing', async (hook) => {
    const options = { tools: [ok], [hook]: () => Promise.reject(new Error('oops')) }
    const result = await agentWith([calling('ok'), 'done'], options).run('go').result
    expect(callOf(result, 'ok')).toMatchObject({ status: 'failed', content: expect.stringContaining('oops') })
  })

  test.each([
    ['beforeToolCall', 'graceful', 'skipped'],
    ['afterToolCall', 'force', 'succeeded'],
  ])('a %s that hangs cannot hold up a %s stop', async (hook, mode, status) => {
    const { open, opened } = latch()
    const options = { tools: [ok], graceMs: 5, [hook]: (_, signal) => open(signal) ?? never() }
    const run = agentWith([calling('ok')], options).run('go')
    const signal = await opened
    run.stop(mode)
    expect(statusesOf(await run.result)).toEqual({ ok: status })
    expect(signal.aborted).toBe(true)
  })
})

test('a slow afterToolCall does not delay a sibling abort, and a quick one can excuse the failure', async () => {
  const { open, opened } = latch()
  const slowHook = ({ call }) => (call.name === 'boom' ? opened : open())
  const slowly = await agentWith([calling('slow', 'boom'), 'done'], {
    tools: [slow, boom],
    afterToolCall: slowHook,
  }).run('go').result
  expect(statusesOf(slowly)).toEqual({ slow: 'aborted', boom: 'failed' })
  const tools = [tool('spared', (_, { signal }) => sleep(10, 'ran', { signal })), boom]
  const excused = await agentWith([calling('spared', 'boom'), 'done'], {
    tools,
    afterToolCall: () => ({ isError: false }),
  }).run('go').result
  expect(statusesOf(excused)).toEqual({ spared: 'succeeded', boom: 'succeeded' })
})

test.each([never, untilAborted])('a stop does not carry a result past a hook that would redact it', async (wait) => {
  const { open, opened } = latch()
  const afterToolCall = (_, signal) => open() ?? wait(signal)
  const run = agentWith([calling('ok')], { tools: [ok], afterToolCall, graceMs: 5 }).run('go')
  await opened
  run.stop('force')
  const { status, content, details } = callOf(await run.result, 'ok')
  expect([status, content.includes('fine'), details]).toEqual(['succeeded', false, { unreviewed: 'fine' }])
})

test.each([
  [['end'], 'terminated'],
  [['end', 'ok'], 'completed'],
])('calls of %j leave the run %s, as it terminates only when every result says so', async (names, status) => {
  const tools = [ok, tool('end', () => ({ content: 'bye', terminate: true }))]
  expect((await agentWith([calling(...names), 'done'], { tools }).run('go').result).status).toBe(status)
})
