import { expect, test } from 'vitest'
import { startRuntime } from '../support/sessions.ts'
import { book, newWorld, obedient, stepsOf } from '../undo/effects/support.ts'
import { startServer } from './support.ts'

test('a compensation that fails is named over HTTP, and can be retried and skipped', async () => {
  const world = newWorld()
  const runtime = await startRuntime(obedient({ tools: world.tools }))
  const { client } = await startServer({ runtime })
  const { id } = await client.createSession()
  const run = await (await runtime.openSession(id)).prompt(stepsOf(book('a'), book('b')))
  await run.result
  const target = { messageId: run.messageId }
  expect((await client.previewRevert(id, { ...target, effects: false })).stays).toHaveLength(2)

  world.before = (_, what) => what === 'b' && Promise.reject(new Error('Too late'))
  for (const request of [() => client.revert(id, target), () => client.resumeUndo(id)])
    await expect(request()).rejects.toMatchObject({ status: 409, code: 'undo-unfinished' })
  const { call } = (await client.getSession(id)).unfinishedUndo
  const { report } = await client.resumeUndo(id, { skip: call.callId })
  expect(report).toMatchObject({ effects: [{ kind: 'undo', name: 'book' }], stays: [{ reason: 'effect' }] })
  expect(world.compensated()).toEqual(['undo a'])
})
