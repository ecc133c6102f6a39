import { renameSync } from 'node:fs'
import { expect, test } from 'vitest'
import { bothWays, COMPARED } from '../support/recording.ts'
import { startHost } from '../support/sessions.ts'
import { shell, startProject } from './support.ts'

const HOST = 'test/undo/fixtures/host.mjs'

test('what a crashed, compared call changed becomes an uncertain patch, whose paths are conflicts', async () => {
  const { session, dataDir, tree, read } = await startProject({ a: 'old' })
  const before = tree()
  await startHost(HOST, { ...COMPARED, dataDir, command: 'echo new > a; mkdir d; echo started; sleep 60' }).closed
  const [{ id: messageId, summary }, step] = await session.messages()
  expect(summary.diffs).toMatchObject([{ file: 'a' }])
  expect(step.parts.find(({ type }) => type === 'patch')).toMatchObject({ uncertain: true })
  await expect(session.revert({ messageId })).rejects.toMatchObject({
    files: expect.arrayContaining(['a']),
    message: expect.stringMatching(/^Nothing was changed. a: a crash cut the call off/),
  })
  expect(read('a')).toBe('new\n')
  await session.revert({ messageId, onConflict: 'overwrite' })
  expect(tree()).toEqual(before)
})

test('after kill -9 in the middle of a revert, the next open finishes it', async () => {
  const files = Object.fromEntries(Array.from({ length: 1_500 }, (_, n) => [`f${n}`, `old ${n}`]))
  const { session, dataDir, turn, tree } = await startProject(files)
  const before = tree()
  const { messageId } = await turn(shell('for f in f*; do echo new >> $f; done'))
  const after = tree()
  expect((await startHost(HOST, { dataDir, messageId }).closed)[1]).toBe('SIGKILL')
  expect([before, after]).not.toContainEqual(tree())

  expect([(await session.info()).revert, tree()]).toEqual([{ messageId }, before])
  const { request, report } = await session.interruptedUndo()
  expect([request, report.complete, report.restored.length]).toEqual([{ messageId }, true, 1_500])
  await session.unrevert()
  expect([tree(), await session.interruptedUndo()]).toEqual([after, undefined])
})

test('the report of an interrupted undo names a file that someone changed meanwhile, and a prompt ends it', async () => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`f${n}`, `old ${n}`]))
  const { session, dataDir, turn, byHand } = await startProject({ ...files, z: 'old' })
  const { messageId } = await turn(shell('for f in f* z; do echo new >> $f; done'))
  await startHost(HOST, { dataDir, messageId }).closed
  byHand('z', 'mine')
  const { report } = await session.interruptedUndo()
  expect(report).toMatchObject({ complete: false, stays: [{ path: 'z', reason: 'conflict' }] })
  expect(report.restored).toEqual(Object.keys(files).sort())
  await turn()
  expect(await session.interruptedUndo()).toBeUndefined()
})

bothWays('a crashed call', (way) => {
  test('is recorded once its worktree is back, and not as having deleted it', async () => {
    const { session, dataDir, worktree, tree } = await startProject({ 'project/a': 'old' }, { folder: 'project' })
    const before = tree()
    await startHost(HOST, { ...way, dataDir, command: 'echo new > a; touch b; echo started; sleep 60' }).closed
    renameSync(worktree, `${worktree}-moved`)
    const [{ id: messageId }] = await session.messages()
    await expect(session.previewRevert({ messageId })).rejects.toMatchObject({ code: 'worktree-missing' })
    renameSync(`${worktree}-moved`, worktree)
    const { conflicts, token } = await session.previewRevert({ messageId })
    await session.revert({ messageId, onConflict: 'overwrite', expect: token })
    expect([conflicts, tree()]).toEqual([way === COMPARED ? ['a', 'b'] : [], before])
  })
})
