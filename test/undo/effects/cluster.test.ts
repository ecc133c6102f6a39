import { expect, onTestFinished, test } from 'vitest'
import { MemoryStore } from '../../../src/exports/session.ts'
import { createPooledRuntime, TurnWorker } from '../../../src/session/index.ts'
import { latch, untilAborted } from '../../support/runs.ts'
import { scratchDir } from '../../support/scratch.ts'
import { book, newWorld, obedient, stepsOf } from './support.ts'

/** An API node after one turn. Its pool has `cluster.worker` run until the session is idle, if there is one. */
async function setUp() {
  const [store, world, woken] = [new MemoryStore(), newWorld(), latch()]
  function newWorker() {
    const worker = new TurnWorker({ agent: obedient({ tools: world.tools }), store, dataDir: scratchDir() })
    onTestFinished(() => {
      cluster.worker = undefined
      return worker.close(0)
    })
    return worker
  }
  const cluster = { worker: newWorker() }
  async function drain() {
    if (!cluster.worker) return woken.open()
    while ((await cluster.worker?.runNext('s')) === 'again');
  }
  const pool = { home: undefined, wake: async () => void drain(), nudge() {} }
  const runtime = await createPooledRuntime({ store, pool })
  onTestFinished(() => runtime.close())
  const session = await runtime.createSession({ id: 's' })
  const run = await session.prompt(stepsOf(book('a'), book('b')))
  await run.result
  return { session, world, cluster, newWorker, woken, target: { messageId: run.messageId } }
}

test('a worker runs the compensations of an undo and a redo, and a failure can be skipped', async () => {
  const { session, world, target } = await setUp()
  await expect(session.revert({ ...target, context: {} })).rejects.toMatchObject({ code: 'invalid-option' })
  const preview = await session.previewRevert(target)
  expect((await session.revert(target)).report).toEqual(preview)
  expect([world.compensated(), await session.interruptedUndo()]).toEqual([['undo b', 'undo a'], undefined])
  world.before = (_, what) => what === 'a' && Promise.reject(new Error('Sold out'))
  await expect(session.unrevert()).rejects.toThrow('Sold out')
  await expect(session.resumeUndo()).rejects.toThrow('Sold out')
  expect((await session.resumeUndo({ skip: true })).report.complete).toBe(false)
  expect(world.compensated().slice(2)).toEqual(['redo b'])
})

test('another worker goes on with a compensation that a shutdown cut off, while the request waits', async () => {
  const { session, world, cluster, newWorker, target } = await setUp()
  world.before = (_, __, { signal }) => {
    const leaving = cluster.worker
    world.before = () => {}
    cluster.worker = newWorker()
    void leaving.close(0)
    return untilAborted(signal)
  }
  expect((await session.revert(target)).report.complete).toBe(true)
  expect(world.compensated()).toEqual(['undo b', 'undo a'])
})

test('a stop ends the wait for a worker', async () => {
  const { session, world, cluster, woken, target } = await setUp()
  cluster.worker = undefined
  const undoing = session.revert(target).catch((error) => error)
  await woken.opened
  await session.stop()
  expect([(await undoing).code, world.compensated()]).toEqual(['undo-unfinished', []])
})
