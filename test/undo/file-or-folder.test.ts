// A path can be a file before one undone call and a folder before another. Only one of them can come back.
import { expect, test } from 'vitest'
import { shell, startProject } from './support.ts'

const cases = [
  {
    name: 'a file that the person replaced by a folder',
    files: { d: 'first\n' },
    steps: ['rm d', 'mkdir -p d/e; echo second > d/e/n', 'rm -r d'],
    displaced: 'd/e/n',
  },
  {
    name: "a file whose place the agent's folder took, with the person's file in it",
    files: { d: 'first\n' },
    steps: ['rm d; mkdir d', 'echo second > d/n', 'rm -r d'],
    displaced: 'd/n',
  },
  {
    name: 'a file in whose place a folder still stands',
    files: { d: 'first\n' },
    steps: ['rm d', 'mkdir d; echo second > d/n; echo third > d/m', 'rm d/n'],
    displaced: 'd/n',
  },
  {
    name: 'a file whose folder the person replaced by a file',
    files: { 'd/n': 'first\n' },
    steps: ['rm d/n', 'rmdir d; echo second > d', 'rm d'],
    displaced: 'd',
  },
]

test.each(cases)('overwriting brings back $name, and the trash keeps what has no place', async (each) => {
  const { runtime, session, turn, sh, tree, read } = await startProject(each.files)
  const [first, byHand, second] = each.steps
  const before = tree()
  const { messageId } = await turn(shell(first))
  sh(byHand)
  await turn(shell(second))
  const after = tree()

  await expect(session.revert({ messageId })).rejects.toMatchObject({ code: 'revert-conflict' })
  await session.revert({ messageId, onConflict: 'overwrite' })
  expect(tree()).toEqual(before)
  await session.unrevert()
  expect(tree()).toEqual(after)

  await session.revert({ messageId, onConflict: 'overwrite' })
  await turn()
  await runtime.gc()
  const item = (await session.trash()).find(({ path, passedOver }) => path === each.displaced && passedOver)
  await session.restoreFromTrash(item.id, { to: 'recovered' })
  expect(read('recovered')).toBe('second\n')
})
