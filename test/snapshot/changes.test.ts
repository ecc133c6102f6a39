import { hostname } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { SessionSnapshotService } from '../../src/blocks/index.ts'
import { LocalFileSystemRuntime } from '../../src/snapshot/index.ts'
import { scratchDir } from '../support/scratch.ts'
import { gapsOf, pathsOf, picture, setUp } from './support.ts'

test('a declared write owns its paths and the folders that it makes, and nothing else', async () => {
  const { worktree, call } = setUp(
    'mkdir real; echo t > real/t; ln -s real via; ln -s real/t link; ln -s real/soon lost',
  )
  const declared = [join(worktree, 'a/b/c'), 'via/new', 'link', 'lost']
  const patch = await call('mkdir -p a/b; touch a/b/c via/new by-hand; echo u > link; echo s > lost', declared)
  expect(pathsOf(patch)).toEqual(['a', 'a/b', 'a/b/c', 'real/new', 'real/soon', 'real/t'])
})

test('a declared folder is covered as a whole, by a small baseline', async () => {
  const { worktree, tracker, call, undo } = setUp('mkdir d; for i in $(seq 100); do echo $i > d/$i; done')
  const before = picture(worktree)
  expect(JSON.stringify(await tracker.baseline(['d'])).length).toBeLessThan(200)
  await undo([await call('rm d/1*; mkdir d/e', ['.'])])
  expect(picture(worktree)).toEqual(before)
})

test('declared paths outside the worktree or in .git are reported', async () => {
  const outside = scratchDir()
  const patch = await setUp(`ln -s ${outside} out`).call('touch out/a; mkdir -p .git; touch .git/config', [
    'out/a',
    '.git/config',
  ])
  expect([pathsOf(patch), gapsOf(patch)]).toEqual([[], ['.git/config ignored', `${outside}/a outside-worktree`]])
})

test('a declared path outside the worktree or in .git is not reported if nothing was written there', async () => {
  const patch = await setUp('true').call('true', [`${scratchDir()}/a`, '.git/hooks/pre-commit', process.execPath])
  expect([pathsOf(patch), gapsOf(patch)]).toEqual([[], []])
})

test('the first baseline that covers a path counts', async () => {
  const { tracker, sh, undo } = setUp('echo out > .gitignore; mkdir out; echo 1 | tee a b out/c')
  const first = await tracker.baseline(['a'])
  sh('echo 2 > a')
  const second = await tracker.baseline()
  sh('echo 2 > b')
  const third = await tracker.baseline(['b', 'out/c'])
  sh('echo 3 | tee a b out/c')
  await undo([await tracker.changesSince([first, second, third])])
  expect(sh('cat a b out/c')).toBe('1\n1\n1\n')
})

test('the last tree follows declared edits and undo, without a pass', async () => {
  const { tracker, call, undo, sh } = setUp('mkdir d; echo a > d/a; echo b > b')
  const first = await tracker.lastTree()
  sh('echo by hand > b')
  const patch = await call('echo c >> d/a', ['d/a'])
  expect(await tracker.diffFull(first, await tracker.lastTree())).toMatchObject([{ file: 'd/a', additions: 1 }])
  await undo([patch])
  expect(await tracker.lastTree()).toBe(first)
  expect(await tracker.track()).not.toBe(first)
})

test('a file over the size cap is reported, and never deleted', async () => {
  const { call, undo, sh } = setUp('seq 100 > big; echo s > small', { limits: { maxFileBytes: 50 } })
  const patch = await call('echo s > big; seq 100 > small')
  expect([pathsOf(patch), gapsOf(patch)]).toEqual([[], ['big too-large', 'small too-large']])
  const made = await call('echo m > made')
  sh('seq 100 > made')
  expect(await undo([made], 'overwrite')).toMatchObject({ conflicts: ['made'], changes: [] })
})

test.each([{ maxFiles: 3 }, { maxTotalBytes: 5 }])('past %o, only declared paths are covered', async (limits) => {
  const { tracker, call, undo, sh } = setUp('echo 1 | tee a b c d', { limits })
  await expect(tracker.lastTree()).rejects.toMatchObject({ code: 'too-many-files' })
  expect(await call('rm b')).toMatchObject({ changes: [], uncovered: [{ reason: 'too-many-files' }] })
  await undo([await call('echo 2 > a', ['a'])])
  expect(sh('cat a')).toBe('1\n')
})

test.each(['data/belay', '.'])('the data folder at %s in the worktree is left out', async (place) => {
  const worktree = scratchDir()
  const { call } = setUp(`mkdir -p ${place}`, { worktree, root: join(worktree, place) })
  const patch = await call(`echo x > ${place}/sessions.db; touch a`)
  expect([pathsOf(patch), gapsOf(patch)]).toEqual([['a'], []])
})

test('a worktree inside the data folder is covered', async () => {
  const root = scratchDir({ 'demo/a': 'a' })
  expect(pathsOf(await setUp('', { root, worktree: join(root, 'demo') }).call('rm a'))).toEqual(['a'])
})

test("the net diff leaves out other people's edits, and files that came and went", async () => {
  const { tracker, call, sh } = setUp(`seq 30 > a; printf '\\0' > bin; echo '-- x' > sql`)
  const first = await call('sed -i.tmp s/^1$/one/ a; echo >> bin; rm sql')
  sh('sed s/^15$/hand/ a > b; mv b a')
  const second = await call('echo 31 >> a; rm a.tmp')
  const diffs = await tracker.diffChanges([first.changes, second.changes])
  expect(diffs).toMatchObject([
    { file: 'a', additions: 2, deletions: 1, status: 'modified', patch: expect.not.stringContaining('hand') },
    { file: 'bin', additions: 0, deletions: 0, patch: expect.stringContaining('Binary files differ') },
    { file: 'sql', additions: 0, deletions: 1, status: 'deleted' },
  ])
})

test('patch, diff, revert and restore work from a hash', async () => {
  const { snapshots, state, sh, worktree } = setUp('echo a > a; echo b > b; chmod 600 b')
  const [before, hash] = [picture(worktree), await snapshots.track(state)]
  sh('echo A > a; rm b; mkdir d; echo c > d/c')
  expect(await snapshots.patch(state, hash)).toEqual({ hash, files: ['a', 'b', 'd/c'] })
  expect(await snapshots.diff(state, hash)).toContain('-a\n+A\n')
  await snapshots.revert(state, [{ hash, files: ['a', join(worktree, 'd/c')] }])
  expect(sh('ls; cat a')).toBe('a\na\n')
  await snapshots.restore(state, hash)
  expect(picture(worktree)).toEqual(before)
  await expect(snapshots.restore(state, 'nonsense')).rejects.toMatchObject({ code: 'snapshot-missing' })
})

test('a session is bound to a copy of one state', async () => {
  const { snapshots, state } = setUp()
  const sessions = new SessionSnapshotService({ snapshots })
  expect([sessions.tracker('s'), sessions.getState('s'), await sessions.track('s')]).toEqual([
    undefined,
    undefined,
    undefined,
  ])
  await expect(sessions.diff('s', 'hash')).rejects.toMatchObject({ code: 'snapshot-unbound' })
  const given = { ...state }
  const tracker = sessions.bind({ sessionId: 's', state: given })
  given.worktree = sessions.requireState('s').worktree = 'changed'
  expect(sessions.bind({ sessionId: 's', state })).toBe(tracker)
  expect(() => sessions.bindState({ sessionId: 's', state: given })).toThrow('already bound')
  expect(await sessions.track('s')).toBe('4b825dc642cb6eb9a060e54bf8d69288fbee4904')
  sessions.unbind('s')
  expect(() => sessions.requireState('s')).toThrow('not bound')
})

test('bad options, a missing worktree and a missing git are named', async () => {
  expect(() => new LocalFileSystemRuntime({ root: 'r', limits: { maxFiles: Number.NaN } })).toThrow('limits.maxFiles')
  const { elsewhere, tracker, sh, worktree } = setUp()
  const { output } = elsewhere('await tracker.track().catch((error) => console.log(error.message))', { PATH: worktree })
  expect(await output).toContain(`the machine ${hostname()} has none on its PATH. Install git`)
  sh(`rmdir ${worktree}`)
  await expect(tracker.track()).rejects.toMatchObject({ code: 'worktree-missing' })
})
