import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Agent, applyEvent } from '../../src/exports/core.ts'
import { SqliteStore } from '../../src/exports/session.ts'
import { startMock } from '../support/mock/index.ts'
import { callsOf, tool, until } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { linesOf, startHost, startSession } from '../support/sessions.ts'

const HOST = 'test/session/fixtures/host.mjs'
/** Short enough to wait for, and long enough that a busy machine does not seem frozen. */
const LEASE_MS = 10_000
const HELD = { text: ['So far'], hold: true }
const sleeping = { calls: [{ name: 'shell', args: { command: 'sleep 300 & echo $!; wait' } }] }

async function setUp(replies, { worktree, ...options } = {}) {
  const mock = await startMock('anthropic', (request) =>
    request.text.includes('Carry on') ? 'Fine' : replies(request),
  )
  const dataDir = scratchDir({ effects: '' })
  const agent = new Agent({ model: mock.model, tools: [tool('effect', () => 'must not run')] })
  const { runtime, session } = await startSession(agent, { dataDir }, { id: 's', worktree })
  const effects = join(dataDir, 'effects')
  const host = (settings) =>
    startHost(HOST, { url: mock.url, dataDir, effects, prompts: ['Go'], ...options, ...settings })
  async function expectUsable() {
    expect(await session.status()).toEqual({ type: 'idle' })
    expect(await (await session.prompt('Carry on')).result).toMatchObject({ status: 'completed', text: 'Fine' })
  }
  /** Suspends a host from inside a write, so that the host cannot be holding the database's lock. */
  async function freeze({ child }) {
    const store = new SqliteStore(join(dataDir, 'sessions.db'))
    await store.update('s', () => {
      child.kill('SIGSTOP')
      while (!execFileSync('ps', ['-o', 'stat=', '-p', String(child.pid)]).includes('T'));
    })
    await store.close()
  }
  return { mock, runtime, session, host, effects, expectUsable, freeze }
}

const is = (type) => (event) => event.type === type

test('kill -9 at any event loses nothing that was acknowledged, repeats nothing, and lies about nothing', async () => {
  const step = { reasoning: 'hmm', text: ['Two ', 'calls'], calls: [{ name: 'effect' }, { name: 'effect' }] }
  const checked = { prompts: 0, results: 0 }
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 75 }), async (killAt) => {
    const { mock, session, host, effects, expectUsable } = await setUp(({ index }) => (index % 3 < 2 ? step : 'Done'))
    const { seen, closed } = host({ prompts: ['One', 'Two'], killAt })
    expect((await closed)[1]).toBe('SIGKILL')

    const messages = await session.messages()
    const calls = callsOf(messages)
    for (const { prompt } of seen.filter(is('acknowledged'))) {
      checked.prompts++
      expect(linesOf(messages)).toContain(`user: ${prompt}`)
    }
    // A result counts as acknowledged once the model has been sent it.
    for (const [result, callId] of mock.requests.at(-1)?.text.matchAll(/result of ([\w-]+)/g) ?? []) {
      checked.results++
      expect(calls.find((call) => call.callId === callId)).toMatchObject({ status: 'succeeded', content: result })
    }
    await expectUsable()
    const ran = readFileSync(effects, 'utf8').split('\n').filter(Boolean)
    expect(new Set(ran).size).toBe(ran.length)
    for (const callId of ran) expect(calls.find((call) => call.callId === callId).status).toMatch(/succeeded|aborted/)
    for (const { status } of calls) expect(status).toMatch(/succeeded|aborted|skipped/)
  })
  await fc.assert(property, { seed: 4, numRuns: Number(process.env.PROPERTY_RUNS ?? 10), endOnFailure: true })
  expect(Math.min(checked.prompts, checked.results)).toBeGreaterThan(0)
})

test('a follower sees a host die during a tool: the call reads as interrupted, and its process is gone', async () => {
  const { session, host, expectUsable } = await setUp(() => sleeping)
  const events = session.events()
  const { child } = host()
  let messages = []
  let pid
  for await (const event of events) {
    messages = applyEvent(messages, event)
    if (event.type === 'tool-update' && !pid) {
      pid = Number(event.progress)
      child.kill('SIGKILL')
    }
    if (event.type === 'finish') break
  }
  expect(messages).toEqual(await session.messages())
  expect(callsOf(messages)).toMatchObject([
    { status: 'aborted', content: expect.stringMatching(`partly run[^]*${pid}`) },
  ])
  expect(isRunning(pid)).toBe(false)
  await expectUsable()
})

test('text that was streaming when the host died is kept, and marked as cut off', async () => {
  const { session, host } = await setUp(() => HELD)
  const { child, closed } = host()
  await until(session.events(), 'text-delta')
  child.kill('SIGKILL')
  await closed
  const [prompt, reply] = await session.messages()
  expect(prompt.outcome).toMatchObject({ status: 'aborted', cause: { source: 'shutdown' } })
  expect(reply.parts.slice(1)).toMatchObject([{ text: 'So far', interrupted: true }, { usage: { incomplete: true } }])
})

test('a long text that was stored by appending is whole after its host has died', async () => {
  const text = Array.from({ length: 30 }, (_, at) => `${at} `.repeat(100))
  // Text is appended only to a step that is stored already.
  const reply = () => until(session.events(), 'step-start').then(() => ({ text, hold: true }))
  const { session, host, expectUsable } = await setUp(reply)
  const { child, closed } = host()
  for await (const event of session.events()) if (event.text === text.at(-1)) break
  child.kill('SIGKILL')
  await closed
  expect((await session.messages())[1].parts[1]).toMatchObject({ text: text.join(''), interrupted: true })
  await expectUsable()
})

test('SIGTERM stops the run and stores its end before the process exits', async () => {
  const { session, host, expectUsable } = await setUp(() => sleeping)
  const running = host()
  await running.until(is('tool-update'))
  running.child.kill('SIGTERM')
  expect((await running.closed)[1]).toBe('SIGTERM')
  expect(running.seen.find(is('finish'))).toMatchObject({ status: 'aborted', cause: { source: 'shutdown' } })
  expect((await session.messages())[0].outcome).toEqual({ status: 'aborted', cause: { source: 'shutdown' } })
  await expectUsable()
})

test('of two processes that prompt at once, one runs and the other is refused; a third can stop it', async () => {
  const { mock, session, host, expectUsable } = await setUp(() => HELD, { waitForInput: true })
  const hosts = [host(), host()]
  await Promise.all(hosts.map((each) => each.until(is('ready'))))
  for (const { child } of hosts) child.stdin.end('go\n')
  const answers = await Promise.all(hosts.map((each) => each.until(({ type }) => /refused|acknowledged/.test(type))))
  expect(answers.map(({ type, name }) => name ?? type).sort()).toEqual(['BusyError', 'acknowledged'])

  await until(session.events(), 'text-delta')
  const queued = await session.prompt('Later', { whenBusy: 'queue' })
  expect(await session.stop()).toEqual({ unsent: ['Later'] })
  expect([(await queued.result).status, (await mock.requests[0].closed).byClient]).toEqual(['stopped', true])
  expect(linesOf(await session.messages())).toEqual(['user: Go', 'assistant: So far'])
  await expectUsable()
})

test('a second auto stop from another process forces', async () => {
  const { session, host } = await setUp(() => sleeping)
  const running = host()
  await running.until(is('tool-update'))
  await session.stop('auto', { wait: false })
  await running.until(is('stopping'))
  await session.stop()
  expect(callsOf(await session.messages())).toMatchObject([{ status: 'aborted' }])
})

test('a prompt from another process steers the run, which can be watched from there', async () => {
  const { mock, session, host } = await setUp(({ index }) => (index === 0 ? HELD : 'Steered'))
  const running = host()
  const { runId } = await running.until(is('text-delta'))
  const run = await session.prompt('Left', { whenBusy: 'steer' })
  await until(run, 'text-delta')
  mock.requests[0].release()
  expect([run.id, await run.result]).toMatchObject([runId, { status: 'completed', text: 'Steered' }])
})

test('a holder that was frozen past its lease writes and claims nothing more, and ends its processes', async () => {
  const { session, host, expectUsable, freeze } = await setUp(() => sleeping, {
    leaseMs: LEASE_MS,
    worktree: scratchDir(),
  })
  const running = host()
  const { progress } = await until(session.events(), 'tool-update')
  await freeze(running)
  await until(session.events(), 'finish')
  await expectUsable()
  const before = await session.messages()
  running.child.kill('SIGCONT')
  expect(await running.until(is('finish'))).toMatchObject({ status: 'failed', error: { code: 'lease-lost' } })
  expect([await session.messages(), isRunning(Number(progress))]).toEqual([before, false])
  expect(running.seen.filter(({ type, uncovered }) => type === 'snapshot-failed' || uncovered)).toEqual([])
})

test('a stop that waits for a frozen holder ends with its lease, and a deletion is refused until then', async () => {
  const { runtime, session, host, freeze } = await setUp(() => sleeping, { leaseMs: LEASE_MS })
  const running = host()
  const { progress } = await until(session.events(), 'tool-update')
  await freeze(running)
  await expect(runtime.deleteSession('s')).rejects.toMatchObject({ code: 'busy' })
  await session.stop('force')
  expect([await session.status(), isRunning(Number(progress))]).toEqual([{ type: 'idle' }, false])
  await runtime.deleteSession('s')
})
