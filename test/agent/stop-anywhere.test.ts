import { getEventListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Agent, applyEvent } from '../../src/exports/core.ts'
import { spawn } from '../../src/exports/tools.ts'
import { currentScope, runIn, Scope } from '../../src/scope/index.ts'
import { serveMock } from '../support/mock/index.ts'
import { agentWith, calling, callsOf, eventsOf, never, tool, until } from '../support/runs.ts'
import { isRunning } from '../support/scratch.ts'

// Vitest fails the file on any unhandled rejection.

const BEHAVIOURS = {
  quick: () => 'quick result',
  slow: (_, { signal, update }) => update('working') ?? sleep(4, 'slow result', { signal }),
  throwing: () => sleep(1).then(() => Promise.reject(new Error('it broke'))),
  deaf: never,
  'deaf-then-throwing': () => sleep(25).then(() => Promise.reject(new Error('too late'))),
  terminating: () => ({ content: 'bye', terminate: true }),
  async delegating(_, __, record) {
    const tools = [tool('inner', BEHAVIOURS.slow, { readOnly: true })]
    const child = agentWith([calling('inner'), 'child text'], { tools }).run('Work')
    record.children.push(until(child, 'finish').then(() => record.childrenFinished++))
    return `child ${(await child.result).status}`
  },
  spawning(_, { signal }, record) {
    // The run's grace time is short for the sake of the deaf tools. On a busy machine, a process takes longer to end.
    const patient = new Scope({ parent: currentScope(), graceMs: 20_000 })
    record.pids.push(runIn(patient, () => spawn('sleep', ['60'], { stdio: 'ignore' })).pid)
    return sleep(2, 'spawned', { signal })
  },
}

const call = fc.record({
  name: fc.constantFrom(...Object.keys(BEHAVIOURS), 'unknown'),
  args: fc.record({ exclusive: fc.boolean(), approval: fc.constantFrom(undefined, 'allow', 'deny') }),
})
const reply = fc.record({
  reasoning: fc.constantFrom(undefined, 'hmm'),
  text: fc.subarray(['\n\n', 'Let me', ' see']),
  calls: fc.array(call, { minLength: 1, maxLength: 4 }),
})

/** The tools, and an independent record of what they did. */
function recordedTools() {
  const record = { started: new Set(), returned: new Map(), cleaned: [], pids: [], children: [], childrenFinished: 0 }
  const tools = Object.entries(BEHAVIOURS).map(([name, behave]) => {
    const execute = async (args, ctx) => {
      record.started.add(ctx.callId)
      ctx.defer(() => record.cleaned.push(ctx.callId))
      const result = await behave(args, ctx, record)
      record.returned.set(ctx.callId, result.content ?? result)
      return result
    }
    const timeoutMs = name.startsWith('deaf') ? 3 : undefined
    return tool(name, execute, {
      exclusive: ({ exclusive }) => exclusive,
      readOnly: ({ approval }) => !approval,
      timeoutMs,
    })
  })
  return { tools, record }
}

/** Runs the replies with a stop at one event, checks the promises, and tells whether the run got that far. */
async function stopAt(replies, mode, at) {
  const mock = await serveMock('anthropic', ({ index, text }) => (!text.includes('Go on') && replies[index]) || 'Done')
  const { tools, record } = recordedTools()
  const { signal } = new AbortController()
  const events = []
  let startedAtStop
  const publish = ({ event }) => {
    if (events.push(event) !== at + 1 || event.type === 'finish') return
    startedAtStop = new Set(record.started).add(event.type === 'tool-start' && event.callId)
    run.stop(mode)
  }
  const agent = new Agent({
    model: mock.model,
    tools,
    graceMs: 3,
    permissions: { ask: ({ args }) => sleep(1, args.approval) },
  })
  const run = agent.with({ ports: { eventPublishers: [{ publish }] } }).run('Work', { signal })
  try {
    const result = await run.result
    const calls = callsOf(result.messages)
    const count = events.length

    if (startedAtStop) expect(result.status).toBe(mode === 'force' ? 'aborted' : 'stopped')
    expect(events.filter(({ type }) => type === 'finish')).toEqual([events.at(-1)])
    expect((await eventsOf(run)).reduce(applyEvent, [])).toEqual(result.messages)

    // Complete
    expect([...record.started].filter((id) => startedAtStop && !startedAtStop.has(id))).toEqual([])
    expect(record.cleaned.toSorted()).toEqual([...record.started].sort())
    expect(getEventListeners(signal, 'abort')).toEqual([])
    expect(result.abandoned).toMatchObject(
      calls.filter(({ status }) => status === 'abandoned').map(({ callId }) => ({ callId })),
    )
    expect(record.pids.filter(isRunning)).toEqual([])
    expect(record.childrenFinished).toBe(record.children.length)
    await Promise.all(mock.requests.map(({ closed }) => closed))

    // Lossless
    const textOf = (items, type) => items.flatMap((item) => (item.type === type ? item.text : [])).join('')
    expect(
      textOf(
        result.messages.slice(1).flatMap(({ parts }) => parts),
        'text',
      ),
    ).toBe(textOf(events, 'text-delta'))
    for (const { callId, status, content, name } of calls) {
      const returned = record.returned.get(callId)
      if (/^child (stopped|aborted)/.test(returned))
        expect([status, content]).toEqual(['aborted', expect.stringContaining(returned)])
      else if (returned) expect([status, content]).toEqual(['succeeded', returned])
      // Resumable: the model is told truthfully what ran.
      if (name !== 'unknown') expect(['skipped', 'denied'].includes(status)).toBe(!record.started.has(callId))
    }

    const next = await agent.run('Go on', { history: result.messages }).result
    expect(next).toMatchObject({ status: 'completed', text: 'Done' })
    mock.assertAppendOnly()
    expect(events).toHaveLength(count)
    return startedAtStop !== undefined
  } finally {
    await mock.close()
  }
}

test.each([
  ['graceful', 1],
  ['auto', 2],
  ['force', 3],
])('a stop in %s mode at any event keeps the promises', async (mode, seed) => {
  const property = fc.asyncProperty(fc.array(reply, { minLength: 1, maxLength: 2 }), async (replies) => {
    let at = 0
    while (await stopAt(replies, mode, at)) at++
    expect(at).toBeGreaterThan(5)
  })
  await fc.assert(property, { seed, numRuns: Number(process.env.PROPERTY_RUNS ?? 4), endOnFailure: true })
})
