import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { MemoryStore } from '../../src/exports/session.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { createPooledRuntime, TurnWorker } from '../../src/session/index.ts'
import { agentWith, calling, callsOf, eventsOf, latch, tool, until, untilAborted } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { byPrompt, linesOf, startRuntime } from '../support/sessions.ts'

/** A node whose pool does nothing by itself, so that each test decides which worker runs when. */
async function setUp(agent, place = {}) {
  const store = new MemoryStore()
  const dataDir = scratchDir()
  function newWorker() {
    const worker = new TurnWorker({ agent, store, dataDir })
    onTestFinished(() => worker.close(0))
    return worker
  }
  const worker = newWorker()
  const pool = { home: 'here', wake: vi.fn(async () => {}), nudge() {}, fileSystemFor: () => worker.fileSystem }
  const runtime = await createPooledRuntime({ store, pool })
  onTestFinished(() => runtime.close())
  const session = await runtime.createSession({ id: 's', ...place })
  const drain = async (by = worker) => {
    while ((await by.runNext('s')) === 'again');
  }
  return { session, pool, worker, newWorker, drain }
}

const echo = (replies = {}, options = {}) => agentWith(byPrompt(replies), options)

test('a prompt is stored and the session busy before any worker has it, and queued ones follow in order', async () => {
  const { session, drain } = await setUp(echo())
  const first = await session.prompt('one')
  expect([await session.status(), linesOf(await session.messages())]).toEqual([{ type: 'busy' }, ['user: one']])
  await expect(session.prompt('no')).rejects.toMatchObject({ name: 'BusyError' })
  const second = await session.prompt('two', { whenBusy: 'queue' })
  const events = eventsOf(first)
  await drain()
  expect([(await first.result).text, (await second.result).text]).toEqual(['re one', 're two'])
  expect((await events).map(({ type }) => type).filter((type) => /run-start|^finish/.test(type))).toEqual([
    'run-start',
    'finish',
  ])
})

test('a context is refused, since no worker could get it, but a null one counts as none', async () => {
  const { session, drain } = await setUp(echo())
  await expect(session.prompt('no', { context: { user: 1 } })).rejects.toMatchObject({ code: 'invalid-option' })
  const run = await session.prompt('one', { context: null })
  await drain()
  expect((await run.result).text).toBe('re one')
})

test('a worker asks to be called again only while a turn is left', async () => {
  const { session, worker } = await setUp(echo())
  await session.prompt('one')
  await session.prompt('two', { whenBusy: 'queue' })
  expect([await worker.runNext('s'), await worker.runNext('s')]).toEqual(['again', 'idle'])
})

test('a stop works with no worker at all, also before the prompt has resolved', async () => {
  const agent = agentWith([])
  const { session, drain } = await setUp(agent)
  const [run] = await Promise.all([session.prompt('one'), session.stop()])
  await drain()
  expect([(await run.result).status, await session.status(), agent.options.model.requests]).toEqual([
    'stopped',
    { type: 'idle' },
    [],
  ])
})

test('a worker that leaves finishes its step, and another goes on with the same run', async () => {
  const { open, opened } = latch()
  const { session, worker, newWorker, drain } = await setUp(
    echo({ work: calling('wait') }, { tools: [tool('wait', () => opened)] }),
  )
  const run = await session.prompt('work')
  const first = worker.runNext('s')
  await until(run, 'tool-start')
  const closed = worker.close(60_000)
  open('finished')
  await closed
  expect([await first, await session.status()]).toEqual(['again', { type: 'busy' }])
  await drain(newWorker())
  const result = await run.result
  expect([result, callsOf(result.messages)]).toMatchObject([
    { status: 'completed', usage: { outputTokens: 2 } },
    [{ content: 'finished' }],
  ])
})

test('a step that outlasts the patience is cut off and handed over, and is not run again', async () => {
  const execute = vi.fn((_, { signal }) => untilAborted(signal))
  const { session, worker, newWorker, drain } = await setUp(
    echo({ work: calling('slow') }, { tools: [tool('slow', execute)] }),
  )
  const run = await session.prompt('work')
  void worker.runNext('s')
  await until(run, 'tool-start')
  await worker.close(0)
  await drain(newWorker())
  const { status, messages } = await run.result
  expect([status, callsOf(messages)[0].status, execute.mock.calls.length]).toEqual(['completed', 'aborted', 1])
  expect((await eventsOf(run)).map(({ type }) => type)).not.toContain('stopping')
})

test('a turn fails, and does not hang, where the pool or the agent cannot be had', async () => {
  const { session, pool, drain } = await setUp(() => Promise.reject(new Error('no key')))
  const run = await session.prompt('one')
  await drain()
  expect(await run.result).toMatchObject({ status: 'failed', error: { message: 'no key' } })
  pool.wake.mockRejectedValue(new Error('unreachable'))
  await expect(session.prompt('two')).rejects.toThrow('unreachable')
  expect(await session.status()).toEqual({ type: 'idle' })
})

test('undo and compaction reach the worker', async () => {
  const worktree = scratchDir()
  const make = { calls: [{ name: 'shell', args: { command: 'touch made' } }] }
  const { session, drain, pool } = await setUp(echo({ make }, { tools: workspaceTools() }), { worktree })
  const { messageId } = await session.prompt('make')
  await drain()
  pool.wake.mockImplementation(async () => void drain())
  expect((await session.compact()).messages.at(-1).parts).toMatchObject([{ type: 'compaction' }])
  expect((await session.revert({ messageId })).home).toBe('here')
  expect(existsSync(join(worktree, 'made'))).toBe(false)
})

test("a runtime with no pool reads and stops another host's session, but leaves a folder of the same path alone", async () => {
  const worktree = scratchDir()
  const runtime = await startRuntime(
    echo({ make: { calls: [{ name: 'shell', args: { command: 'touch made' } }] } }, { tools: workspaceTools() }),
  )
  const session = await runtime.createSession({ worktree, home: 'elsewhere' })
  const away = { code: 'worktree-missing', message: expect.stringContaining('files are on elsewhere') }
  await expect(session.prompt('make')).rejects.toMatchObject(away)
  await expect(session.diff()).rejects.toMatchObject(away)
  await expect(session.unrevert()).rejects.toMatchObject(away)
  await expect(runtime.deleteSession(session.id)).rejects.toMatchObject(away)
  expect([await session.stop(), await session.messages()]).toEqual([{ unsent: [] }, []])

  vi.stubEnv('BELAY_HOST_NAME', 'elsewhere')
  onTestFinished(() => vi.unstubAllEnvs())
  await (await session.prompt('make')).result
  expect(existsSync(join(worktree, 'made'))).toBe(true)
})

test.each([0, -1, Number.NaN, Number.POSITIVE_INFINITY])('a leaseMs of %d is refused', async (leaseMs) => {
  await expect(startRuntime(echo(), { leaseMs })).rejects.toThrow('leaseMs must be')
})
