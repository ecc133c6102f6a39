import { expect, test } from 'vitest'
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
