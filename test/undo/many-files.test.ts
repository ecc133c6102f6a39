import { expect, test } from 'vitest'
import { patchesIn } from '../../src/messages/index.ts'
import { shell, startProject } from './support.ts'

test("the model's notice counts a crowded folder, and still names the file after it", async () => {
  const { session, turn, notice } = await startProject()
  const { messageId } = await turn(shell('mkdir gen; for n in $(seq 60); do echo $n > gen/$n; done; echo z > z'))
  await session.revert({ messageId, only: 'files' })
  expect(await notice()).toContain('60 paths in "gen/", "z".')
})

test('several items come back from the trash together, or none does', async () => {
  const { session, turn, tree, read, sh } = await startProject()
  await session.revert({ messageId: (await turn(shell('echo a > a; echo b > b'))).messageId })
  const [a, b] = await session.trash()
  sh('mkdir folder; echo mine > b')
  const before = tree()
  for (const [items, code] of [
    [[], 'invalid-input'],
    [[a, { id: 'none' }], 'trash-not-found'],
    [[a, { id: b.id, to: 'a' }], 'invalid-path'],
    [[a, { id: b.id, to: 'folder' }], 'invalid-path'],
  ])
    await expect(session.restoreAllFromTrash(items)).rejects.toMatchObject({ code })
  expect(tree()).toEqual(before)
  expect(await session.restoreAllFromTrash([a, b])).toEqual([
    { path: 'a', replaced: false, git: [] },
    { path: 'b', replaced: true, git: [] },
  ])
  expect(read('a') + read('b')).toBe('a\nb\n')
})

test('a patch too long to store as it is survives a fork and packing, and is undone and redone exactly', async () => {
  const { runtime, session, turn, tree } = await startProject({ old: 'old\n' })
  const before = tree()
  const { messageId, messages } = await turn(
    shell('rm old; mkdir gen; for n in $(seq 1100); do echo $n > gen/$n; done'),
  )
  const after = tree()
  const fork = await session.fork()
  await runtime.deleteSession(session.id)
  await runtime.gc()
  expect(patchesIn(await fork.messages())).toEqual(patchesIn(messages))
  expect((await fork.revert({ messageId })).report.deleted).toHaveLength(1100)
  expect(tree()).toEqual(before)
  await fork.unrevert()
  expect(tree()).toEqual(after)
})
