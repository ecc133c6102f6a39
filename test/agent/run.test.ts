import { once } from 'node:events'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { Agent, applyEvent } from '../../src/exports/core.ts'
import { agentWith, calling, callOf, eventsOf, latch, statusesOf, tool, until, untilAborted } from '../support/runs.ts'

const types = (events) => events.map(({ type }) => type)

describe('stopping', () => {
  test.each(['graceful', 'auto', 'force'])('a %s stop before the run has begun sends no request', async (mode) => {
    const agent = agentWith(['hi'])
    const run = agent.run('go')
    run.stop(mode)
    expect((await run.result).messages).toHaveLength(1)
    expect(agent.options.model.requests).toEqual([])
  })

  test('a graceful stop lets the reply finish, and skips its calls', async () => {
    const run = agentWith([{ text: 'one two three', everyMs: 2, ...calling('ok') }], {
      tools: [tool('ok', () => '')],
    }).run('go')
    await until(run, 'text-delta')
    run.stop('graceful')
    const result = await run.result
    expect(result).toMatchObject({ status: 'stopped', cause: { source: 'user' }, text: 'one two three' })
    expect(statusesOf(result)).toEqual({ ok: 'skipped' })
    expect(types(await eventsOf(run))).not.toContain('error')
  })

  test.each([
    ['auto', 'stopped'],
    ['force', 'aborted'],
  ])('an %s stop in mid-text keeps the text, marked as cut off, and marks the usage', async (mode, status) => {
    const run = agentWith([{ text: ['Hello'], hold: true }]).run('go')
    await until(run, 'text-delta')
    run.stop(mode)
    const result = await run.result
    expect(result).toMatchObject({ status, text: 'Hello', usage: { incomplete: true } })
    expect(result.messages[1].parts[1]).toMatchObject({ text: 'Hello', interrupted: true })
    expect((await eventsOf(run)).slice(-2)).toMatchObject([
      { type: 'error', reason: 'aborted' },
      { type: 'finish', status },
    ])
  })

  test.each(['graceful', 'auto'])('after a %s stop, running tools finish and queued ones are skipped', async (mode) => {
    const { open, opened } = latch()
    const tools = [tool('a', () => opened), tool('b', () => opened), tool('c', () => '', { exclusive: true })]
    const run = agentWith([calling('a', 'b', 'c')], { tools }).run('go')
    await until(run, 'tool-start')
    run.stop(mode)
    await until(run, 'tool-end', { name: 'c' })
    open('finished')
    const result = await run.result
    expect(statusesOf(result)).toEqual({ a: 'succeeded', b: 'succeeded', c: 'skipped' })
    expect([result.status, callOf(result, 'a').terminate]).toEqual(['stopped', true])
  })

  const slow = tool('slow', (_, { signal }) => untilAborted(signal))
  test.each([
    ['a second auto stop', (run) => [run.stop(), run.stop(), run.stop('graceful')], { source: 'user' }],
    ['the signal', (_, controller) => controller.abort(new Error('gone')), { source: 'abort-signal', reason: 'gone' }],
    ['disposal', (run) => run[Symbol.asyncDispose](), { source: 'user' }],
  ])('%s forces', async (_, stop, cause) => {
    const controller = new AbortController()
    const run = agentWith([calling('slow')], { tools: [slow] }).run('go', { signal: controller.signal })
    await until(run, 'tool-start')
    stop(run, controller)
    const result = await run.result
    expect([result.status, result.cause, statusesOf(result)]).toEqual(['aborted', cause, { slow: 'aborted' }])
  })

  test('a stop after the end changes nothing', async () => {
    const run = agentWith(['hi']).run('go')
    await run.result
    run.stop('force')
    expect(types(await eventsOf(run))).not.toContain('stopping')
  })
})

describe('going on without a prompt', () => {
  test('continues a reply that was cut off, and sends nothing after a whole one', async () => {
    const agent = agentWith([{ text: ['Once upon'], hold: true }, ' a time'])
    const first = agent.run('Tell a story')
    await until(first, 'text-delta')
    first.stop()
    const second = agent.run(undefined, { history: (await first.result).messages })
    const { messages, text } = await second.result
    expect([second.messageId, text, messages[0].outcome]).toEqual([first.messageId, ' a time', { status: 'completed' }])
    expect(agent.options.model.requests[1].prompt.map(({ role }) => role)).toEqual(['user', 'assistant', 'user'])
    expect((await agent.run(undefined, { history: messages }).result).status).toBe('completed')
    expect(agent.options.model.requests).toHaveLength(2)
  })

  test('picks up after maxSteps', async () => {
    const agent = agentWith([calling('ok'), 'done'], { tools: [tool('ok', () => '')], maxSteps: 1 })
    const { status, messages: history } = await agent.run('go').result
    expect(status).toBe('max-steps')
    expect(await agent.run(undefined, { history }).result).toMatchObject({ status: 'completed', text: 'done' })
  })
})

describe('reading', () => {
  test('a late reader gets merged deltas and output, and misses nothing', async () => {
    const chatty = tool('chatty', (_, { update }) => {
      for (let n = 0; n < 5_000; n++) update({ n })
      return 'ok'
    })
    const printer = tool('printer', (_, { update }) => ['a', 'b', 'c'].map(update).join(''))
    const run = agentWith([calling('chatty', 'printer'), 'one two three'], { tools: [chatty, printer] }).run('go')
    const { messages } = await run.result
    const events = await eventsOf(run)
    const updates = (name) => events.filter((event) => event.type === 'tool-update' && event.name === name)
    expect(events.filter(({ type }) => type === 'text-delta')).toMatchObject([{ offset: 0, text: 'one two three' }])
    expect(updates('printer')).toMatchObject([{ progress: 'abc' }])
    expect([updates('chatty').length, updates('chatty').at(-1).progress]).toEqual([1_000, { n: 4_999 }])
    expect(events.reduce(applyEvent, [])).toEqual(messages)
  })

  test('leaving the loop does not stop the run', async () => {
    const run = agentWith([{ text: 'one two', everyMs: 1 }]).run('go')
    for await (const _ of run) break
    expect(await run.result).toMatchObject({ status: 'completed', text: 'one two' })
  })
})

describe('ports', () => {
  test('a publisher that throws is a warning, and the others hear everything in order', async () => {
    const heard = []
    const eventPublishers = [
      { publish: ({ event }) => event.type === 'run-start' && Promise.reject(new Error('down')) },
      { publish: ({ event }) => event.type === 'text-delta' && run.stop() },
      { publish: ({ sessionId, event }) => heard.push({ ...event, sessionId }) },
    ]
    const warned = once(process, 'warning')
    const run = agentWith([{ text: ['hi'], hold: true }], { ports: { eventPublishers } }).run('go', { sessionId: 's' })
    expect(heard).toEqual([])
    const events = await eventsOf(run)
    expect(heard).toEqual(events.map((event) => ({ ...event, sessionId: 's' })))
    expect((await warned)[0].message).toMatch(/publisher failed: down/)
  })

  test.each([
    ['all states by itself', 'idle', ['busy', 'stopping', 'idle']],
    ['only the states between under a runner', 'busy', ['stopping']],
  ])('the agent reports %s', async (_, initial, expected) => {
    const written = []
    const statusTracker = { get: () => ({ type: written.at(-1) ?? initial }), set: (_, { type }) => written.push(type) }
    const run = agentWith([{ text: 'hi', hold: true }], { ports: { statusTracker } }).run('go')
    await until(run, 'text-delta')
    run.stop()
    await run.result
    expect(written).toEqual(expected)
  })
})

describe('input', () => {
  test('takes text and file parts, a plain history, and a system prompt made from the context', async () => {
    const agent = agentWith(['a cat'], { system: ({ user }) => `Help ${user}` })
    const input = [
      { type: 'text', text: 'What is it?' },
      { type: 'file', mediaType: 'image/png', data: Uint8Array.of(1, 2) },
    ]
    const history = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: 'Hello' },
    ]
    const { messages } = await agent.run(input, { history, context: { user: 'u1' } }).result
    expect(agent.options.model.requests[0].prompt).toMatchObject([
      { role: 'system', content: 'Help u1' },
      { role: 'user', content: [{ text: 'Hi' }] },
      { role: 'assistant', content: [{ text: 'Hello' }] },
      { role: 'user', content: [{ text: 'What is it?' }, { mediaType: 'image/png', data: 'AQI=' }] },
    ])
    expect(JSON.parse(JSON.stringify(messages))).toEqual(messages)
  })

  test.each([
    [' \n', [], 'invalid-input'],
    [42, [], 'invalid-input'],
    [[{ type: 'file' }], [], 'invalid-input'],
    [[{ type: 'file', mediaType: 'image/png', data: '!!' }], [], 'invalid-input'],
    [undefined, [], 'invalid-input'],
    ['hi', [{ role: 'system', content: 'x' }], 'invalid-history'],
  ])('%j with the history %j fails the run, and the result does not reject', async (input, history, code) => {
    const run = agentWith([]).run(input, { history })
    expect(await run.result).toMatchObject({ status: 'failed', error: { code } })
    expect(types(await eventsOf(run))).toEqual(['run-start', 'error', 'finish'])
  })

  test('a misconfigured agent is refused at once', () => {
    expect(() => new Agent({ model: 'gpt' })).toThrow(/model/)
    expect(() => agentWith([], { maxConcurrentTools: 0 })).toThrow(/maxConcurrentTools/)
    expect(() => agentWith([], { graceMs: Number.POSITIVE_INFINITY })).toThrow(/graceMs/)
    expect(() => agentWith([], { tools: [tool('a', () => '', { parameters: { type: z.string() } })] })).toThrow(
      /z.object/,
    )
    expect(() => agentWith([]).run('go', { signal: new AbortController() })).toThrow(/controller.signal/)
    expect(() => agentWith([], { tools: [tool('a', () => ''), tool('a', () => '')] })).toThrow(/Two tools/)
  })
})
