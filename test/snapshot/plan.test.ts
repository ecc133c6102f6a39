import { expect, test } from 'vitest'
import { picture, setUp } from './support.ts'

const line = (from: string, to: string) => `sed s/^${from}$/${to}/ a > t; cat t > a; rm t`

test('hand edits between and after patches survive, as does a new mode', async () => {
  const { call, undo, sh } = setUp('seq 9 > a')
  const first = await call(line('1', 'agent'))
  sh(line('3', 'hand'))
  const second = await call(line('5', 'agent'))
  sh(`printf '\\351\\r\\n' >> a; chmod 600 a`)
  expect(await undo([first, second])).toMatchObject({ merged: ['a'], restored: [], conflicts: [] })
  sh(`printf '1\\n2\\nhand\\n4\\n5\\n6\\n7\\n8\\n9\\n\\351\\r\\n' | cmp - a; ls -l a | grep -e -rw-------`)
})

test.each([
  ['the same line', line('5', 'agent'), line('agent', 'hand')],
  ['an insertion where the call removed a line', 'sed -i /^5$/d a', line('4', '4\\\\nhand')],
  ['a binary file', `printf '\\0' >> a`, line('1', 'hand')],
  ['a file that the call made', 'echo new > b', 'echo hand >> b'],
  ['a file since deleted', line('5', 'agent'), 'rm a'],
  ['a file that is now a folder', line('5', 'agent'), 'rm a; mkdir -p a/b; echo hand > a/b/c'],
  ["a folder that took a file's place and holds more", 'rm a; mkdir a', 'echo hand > a/c'],
  ['a mode changed twice', 'chmod 755 a', 'chmod 600 a'],
])('%s is a conflict, which can be skipped, or overwritten and brought back', async (_, agent, hand) => {
  const { worktree, call, undo, sh, tracker } = setUp('seq 9 > a')
  const before = picture(worktree)
  const patch = await call(agent)
  sh(hand)
  const edited = picture(worktree)
  expect(await tracker.planUndo([patch], 'skip')).toMatchObject({ conflicts: [expect.any(String)], changes: [] })
  const plan = await undo([patch], 'overwrite')
  expect(picture(worktree)).toEqual(before)
  await undo([plan])
  expect(picture(worktree)).toEqual(edited)
})

test('a path in conflict with one patch is skipped for all', async () => {
  const { call, undo, sh } = setUp('seq 9 > a')
  const first = await call(`${line('1', 'agent')}; touch b`)
  sh(line('agent', 'hand'))
  expect(await undo([first, await call('echo 10 >> a')], 'skip')).toMatchObject({ conflicts: ['a'], restored: ['b'] })
  expect(sh('tail -1 a')).toBe('10\n')
})

test('what was already put back by hand is no conflict', async () => {
  const { call, undo, sh } = setUp('echo 1 > a')
  const patches = [await call('echo 2 > a'), await call('echo 3 > a')]
  sh('echo 1 > a')
  expect(await undo(patches)).toEqual({ changes: [], conflicts: [], merged: [], restored: [] })
})

test("a folder that holds someone else's file stays, and one that is needed comes back", async () => {
  const { call, undo, sh } = setUp('mkdir old; touch old/a')
  const patch = await call('mkdir -p new/deep; touch new/deep/a; rm old/a')
  sh('touch new/deep/mine; rmdir old')
  expect(await undo([patch])).toMatchObject({ conflicts: [] })
  expect(sh('find new old -type f')).toBe('new/deep/mine\nold/a\n')
})

test('the paths of an uncertain patch are in conflict', async () => {
  const { call, tracker } = setUp()
  const patch = { ...(await call('touch a')), uncertain: true }
  expect(await tracker.planUndo([patch])).toMatchObject({ conflicts: ['a'], changes: [] })
})

test('apply leaves a file that changed after the plan, and refuses paths that are not its own', async () => {
  const { call, tracker, sh } = setUp('echo 1 | tee a b')
  const { changes } = await tracker.planUndo([await call('echo 2 | tee a b')])
  sh('echo hand > b')
  expect(await tracker.apply(changes)).toEqual({ skipped: ['b'] })
  expect(sh('cat a b')).toBe('1\nhand\n')
  for (const path of ['../a', '/a', '.git/config', 'd/.GIT/x', '']) {
    await expect(tracker.apply([{ path, after: changes[0]?.after }])).rejects.toMatchObject({ code: 'invalid-path' })
  }
})
