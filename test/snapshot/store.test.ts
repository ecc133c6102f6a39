import { once } from 'node:events'
import { readFileSync, statSync, watch, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { scratchDir } from '../support/scratch.ts'
import { COMMIT, pathsOf, picture, setUp, shell } from './support.ts'

const MANY = 'mkdir d; for i in $(seq 1500); do echo $i > d/$i; done'

function firstChangeIn(folder: string) {
  const watcher = watch(folder)
  onTestFinished(() => watcher.close())
  return once(watcher, 'change')
}

test("pruning by git, in the store and in the user's repository, loses nothing", async () => {
  const { worktree, state, call, undo, sh, tracker, fsck } = setUp(
    `seq 999 > a; ${COMMIT}; git gc -q; seq 5 > b; git add b`,
  )
  const patches = [await call('echo 1 >> a; rm b')]
  const open = await tracker.baseline(['a'])
  sh(`echo 2 >> a; rm -rf .git; git --git-dir ${state.repository} gc -q --prune=now`)
  patches.push(await tracker.changesSince([open]))
  const after = picture(worktree)
  const plan = await undo(patches)
  sh(`seq 999 | cmp - a; seq 5 | cmp - b; git --git-dir ${state.repository} gc -q --prune=now`)
  await undo([plan])
  expect(picture(worktree)).toEqual(after)
  expect(statSync(state.repository).mode & 0o777).toBe(0o700)
  fsck()
})

test('disk comes back when the last session that shares it lets go', async () => {
  const { call, tracker, snapshots, state, undo, fsck } = setUp('head -c 500000 /dev/urandom > big')
  const patch = await call('rm big')
  await tracker.share('fork')
  await tracker.release()
  const fork = snapshots.tracker(state, 'fork')
  expect(await fork.planUndo([patch])).toMatchObject({ restored: ['big'] })
  await fork.release()
  expect((await snapshots.gc()).after).toBeLessThan(1000)
  await undo([await call('touch a')])
  fsck()
})

test('a pass without a change stores nothing, and one with a change little', async () => {
  const { call, tracker, state, sh } = setUp(`${MANY}; echo a > a`)
  await tracker.track()
  const files = () => Number(sh(`find ${state.repository} -type f | wc -l`))
  const start = files()
  await call('true')
  expect(files()).toBe(start)
  await call('echo b > a')
  expect(files() - start).toBeLessThanOrEqual(5)
})

test.each([
  ['deleted', 'rm -rf "$PWD"'],
  ['without its objects', 'rm -rf objects/*'],
  ['overwritten', 'for f in objects/??/*; do echo junk > $f; done'],
  ['emptied', 'for f in objects/??/* refs/pins/*/*; do : > $f; done'],
])('a store that is %s refuses to undo, changes no file, and works again', async (_, damage) => {
  const { worktree, state, call, undo, tracker, snapshots, fsck } = setUp('echo a > a; echo k > kept')
  const patch = await call('echo b > a; touch new')
  const plan = await tracker.planUndo([patch])
  shell(state.repository, damage)
  const before = picture(worktree)
  await expect(tracker.planUndo([patch])).rejects.toMatchObject({ code: 'snapshot-missing' })
  await expect(tracker.apply(plan.changes)).rejects.toMatchObject({ code: 'snapshot-missing' })
  expect(picture(worktree)).toEqual(before)
  await undo([await call('rm a kept')])
  expect(picture(worktree)).toEqual(before)
  await snapshots.gc()
  fsck()
})

test('a pack with a flipped byte is refused, and its content can be stored again', async () => {
  const { state, call, undo, snapshots, sh, tracker } = setUp('seq 20000 > a')
  const patch = await call('rm a')
  await snapshots.gc()
  const pack = sh(`chmod u+w ${state.repository}/objects/pack/*; ls ${state.repository}/objects/pack/*.pack`).trim()
  const bytes = readFileSync(pack)
  writeFileSync(pack, bytes.fill(7, 9000, 9010))
  await expect(tracker.planUndo([patch])).rejects.toMatchObject({ code: 'snapshot-missing' })
  sh('seq 20000 > a')
  await undo([await call('rm a')])
  sh('seq 20000 | cmp - a')
})

test('a baseline serves a later process, and an idle thread lets its own end', async () => {
  const { elsewhere, sh, tracker, undo, worktree } = setUp('mkdir -m 700 empty; echo k > key; chmod 600 key')
  const before = picture(worktree)
  const baseline = JSON.parse(await elsewhere('console.log(JSON.stringify(await tracker.baseline()))').output)
  sh('rm -r empty key')
  await undo([await tracker.changesSince([baseline])])
  expect(picture(worktree)).toEqual(before)
})

test.each([
  ['a snapshot', 'tracker.track()', 'drafts', false],
  ['packing', 'snapshots.gc()', 'claims', true],
])('kill -9 during %s leaves no lock, and gc clears up after it', async (_, code, folder, tracked) => {
  const { worktree, state, elsewhere, tracker, snapshots, call, sh, fsck } = setUp(`${MANY}; git init -q d`)
  await (tracked ? tracker.track() : tracker.baseline([]))
  const before = picture(worktree)
  const started = firstChangeIn(join(state.repository, folder))
  const { child, output } = elsewhere(`await ${code}; setInterval(() => {}, 1000)`)
  await started
  child.kill('SIGKILL')
  await output
  expect(picture(worktree)).toEqual(before)
  expect(pathsOf(await call('rm d/7'))).toEqual(['d/7'])
  await snapshots.gc()
  expect(sh(`cd ${state.repository}; find claims drafts packing -mindepth 1 ! -name '.this-store-*'`)).toBe('')
  fsck()
})

test('apply finishes its job after kill -9, and leaves no draft', async () => {
  const { worktree, elsewhere, tracker, call } = setUp(MANY)
  const before = picture(worktree)
  const { changes } = await tracker.planUndo([await call('rm d/*; mkdir d/1 d/999')])
  const journal = join(scratchDir({ plan: JSON.stringify(changes) }), 'plan')
  const started = firstChangeIn(join(worktree, 'd'))
  const { child, output } = elsewhere(
    `await tracker.apply(JSON.parse((await import('node:fs')).readFileSync('${journal}')))`,
  )
  await started
  child.kill('SIGKILL')
  await output
  expect(await tracker.apply(changes)).toEqual({ skipped: [] })
  expect(picture(worktree)).toEqual(before)
})

test('a session loses nothing while another process snapshots, releases and prunes', async () => {
  const { worktree, elsewhere, call, undo, fsck } = setUp('echo start > a')
  const before = picture(worktree)
  const { output } = elsewhere(
    `for (let i = 0; i < 12; i++) { await tracker.track(); await tracker.release() }; console.log('done')`,
  )
  let ended = false
  void output.then(() => {
    ended = true
  })
  const patches = []
  while (!ended) {
    const step = patches.length
    patches.push(await call(() => writeFileSync(join(worktree, 'a'), `${step}`), step % 2 ? ['a'] : undefined))
  }
  expect(await output).toBe('done')
  await undo(patches)
  expect(picture(worktree)).toEqual(before)
  fsck()
})

test('a declared path does not wait for the first snapshot, which closing cuts off', async () => {
  const { tracker, fileSystem, sh, state } = setUp(MANY)
  // Sparse files cost nothing to make, and far longer to read than the rest of this test takes.
  sh('seq -f big%g 15 | xargs truncate -s 60M')
  const first = tracker.lastTree().catch((error) => error.code)
  await tracker.baseline(['d/1'])
  await fileSystem.close()
  expect(await first).toBe('snapshot-closed')
  expect(sh(`ls ${state.repository}/claims`)).toBe('')
})
