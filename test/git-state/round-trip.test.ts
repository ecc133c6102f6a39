import { expect, test } from 'vitest'
import { BASE, bytesIn, DIVERGED, outcomes, PRUNE, setUp, WITH_REMOTE } from './support.ts'

const STASHES = `${BASE}; echo 2 > a; git stash -q; echo 3 > a; git stash -q`
const SPARSE = `${BASE}; mkdir in out; save out/y 1; git sparse-checkout set --sparse-index in`

test.each([
  ['a commit on a new branch', BASE, 'git checkout -qb x; echo 2 > a; git commit -qam y'],
  ['a checkout', DIVERGED, 'git checkout -q other'],
  ['a detached HEAD', DIVERGED, 'git checkout -q other~1'],
  [
    'a hard reset that is then pruned',
    `${STASHES}; save c 1; save c 2; save c 3; git gc -q; echo staged > b; git add b`,
    `git reset -q --hard HEAD~3; ${PRUNE}`,
  ],
  [
    'a stash, a move and a deleted branch',
    `${DIVERGED}; git gc -q`,
    'echo 2 > a; git stash -q; git mv a z; git branch -D other',
  ],
  ['a popped stash', STASHES, 'git stash pop -q'],
  ['a cleared stash', STASHES, `git stash clear; ${PRUNE}`],
  [
    'tags',
    `${BASE}; git tag -am old old; git pack-refs --all`,
    `git tag -d old; git tag -am new new; git tag v; ${PRUNE}`,
  ],
  ['a branch that becomes a folder', `${BASE}; git branch x`, 'git branch -m x x/y'],
  ['a merge that conflicts', DIVERGED, '! git merge other'],
  ['a rebase that conflicts', DIVERGED, '! git rebase other'],
  ['a rebase with the apply backend', DIVERGED, '! git rebase --apply other'],
  ['a cherry-pick of two commits', DIVERGED, '! git cherry-pick other~1 other'],
  ['a revert', `${BASE}; save a 2; save a 3`, '! git revert HEAD~1'],
  ['an am', DIVERGED, 'git format-patch -1 --stdout other~1 > ../patch; ! git am ../patch'],
  ['a bisect', `${BASE}; save a 2; save a 3`, 'git bisect start HEAD HEAD~2'],
  ['the abort of a rebase', `${DIVERGED}; ! git rebase other`, `git rebase --abort; ${PRUNE}`],
  [
    'the flags of index entries',
    BASE,
    'echo n > n; git add -N n; git update-index --skip-worktree a; git update-index --assume-unchanged b',
  ],
  [
    'names that are not UTF-8, in index version 4',
    `${BASE}; git update-index --index-version 4; save ab 1; save "$(printf 'a\\377')" 1`,
    'git rm -q a*',
  ],
  [
    'a split index',
    `${BASE}; save c 1; git config splitIndex.maxPercentChange 100; git update-index --split-index; git rm -q b; save a 2; save d 1`,
    'git rm -q c; save a 3',
  ],
  ['a sparse index', SPARSE, 'git sparse-checkout set out; save out/y 2; rm -rf out'],
  [
    'settings and hooks',
    `${BASE}; mkdir .git/hooks .git/info; echo old > .git/hooks/pre-push; git config a.b c`,
    'git config --unset a.b; git remote add o u; chmod +x .git/hooks/pre-push; ln -s x .git/hooks/update; echo z > .git/info/exclude',
  ],
  ['a commit of the empty tree', BASE, 'git rm -q a b; git commit -qm none'],
  ['the first commit', 'git init -q', 'save a 1'],
  ['an orphan branch', BASE, 'git checkout -q --orphan fresh'],
  [
    'a reset in a SHA-256 repository',
    'git init -q --object-format=sha256; save a 1; save a 2',
    `git reset -q --hard HEAD~; ${PRUNE}`,
  ],
  [
    'a pruned branch of a shallow clone',
    `mkdir ../up; (cd ../up; ${DIVERGED}); git clone -q --depth 1 --no-single-branch "file://$PWD/../up" .; git branch other origin/other; git remote remove origin`,
    `git branch -D other; ${PRUNE}`,
  ],
])('undo and redo take back %s, even after the user prunes', (_, script, command) => {
  const { agent, undo, redo, meaning, sh, fsck } = setUp(script)
  const before = meaning()
  agent(command)
  const after = meaning()
  expect(after).not.toBe(before)
  const { steps, items } = undo()
  expect(meaning()).toBe(before)
  expect(items.filter(({ outcome, doubtful }) => outcome !== 'restored' || !doubtful)).toEqual([])
  fsck()
  sh('git -c gc.reflogExpire=now -c gc.reflogExpireUnreachable=now gc -q --prune=now')
  redo(steps)
  expect(meaning()).toBe(after)
  fsck()
})

test('a rebase that comes back can be continued', () => {
  const { agent, undo, sh } = setUp(`${DIVERGED}; ! git rebase other`)
  agent(`git rebase --abort; ${PRUNE}`)
  undo()
  expect(sh('echo other > c; echo both > a; git add a; git rebase --continue >&2; git log --format=%s -2 main')).toBe(
    'a main\nc other\n',
  )
})

test('an index that was overwritten with junk goes back', () => {
  const { agent, undo, meaning, capture } = setUp(BASE)
  const before = meaning()
  agent('echo junk > .git/index')
  expect(capture().problems).toHaveLength(1)
  undo()
  expect(meaning()).toBe(before)
})

test('status, gc, pack-refs and a fetch with tags change nothing', () => {
  const { agent, undo, project } = setUp(
    `${WITH_REMOTE}; git clone -q ../remote ../theirs; cd ../theirs; save c 1; git tag v1; git push -q origin main v1`,
  )
  for (const command of ['touch a; git status', 'git pack-refs --all; git gc -q', 'git fetch -q']) {
    expect(agent(command)).toEqual({ changes: [], irreversible: [] })
  }
  const bytes = bytesIn(project)
  expect(undo()).toEqual({ steps: [], items: [] })
  expect(bytesIn(project)).toEqual(bytes)
})

test('planning changes nothing, and gives the same steps after status and gc', () => {
  const { agent, plan, sh, project, recorder } = setUp(BASE)
  agent('git checkout -qb x; save a 2; echo 3 > a; git stash -q; git init -q inner; cd inner; save z 1')
  const bytes = bytesIn(project)
  const first = plan()
  expect(bytesIn(project)).toEqual(bytes)
  sh('touch a; git status; git gc -q; git -C inner gc -q')
  recorder.clearCache()
  expect(plan()).toEqual(first)
})

test("both sides' commits survive the user's gc, through reflog lines and no ref", () => {
  const { agent, undo, sh } = setUp(BASE)
  agent('save a 2; git branch side $(git commit-tree -m side HEAD^{tree}); echo 3 > a; git stash -q')
  const commits = sh('git rev-parse main side stash').trim().split('\n')
  const { items } = undo()
  expect(items.find(({ name }) => name === 'main')?.message).toMatch(
    /^The branch main goes back from \w{7} to \w{7}\.$/,
  )
  expect(sh(`git gc -q --prune=now; git rev-list --no-walk --count ${commits.join(' ')}`)).toBe('3\n')
  expect(sh('git for-each-ref --format="%(refname)"; git reflog -1 --format=%gs main; git rev-parse HEAD@{1}')).toBe(
    `refs/heads/main\nbelay: undo\n${commits[0]}\n`,
  )
})

test('the boundary of a pending undo moves in both directions', () => {
  const { agent, undo, meaning, changes } = setUp(BASE)
  const start = meaning()
  agent('git checkout -qb x; save a 2')
  const middle = meaning()
  agent('save a 3; git tag v')
  const last = undo(changes.slice(0, 1))
  const both = undo([...last.steps, ...changes])
  expect([meaning(), outcomes(both.items)]).toEqual([start, ['head restored', 'branch x restored', 'index restored']])
  undo([...both.steps, ...last.steps, ...changes.slice(0, 1)])
  expect(meaning()).toBe(middle)
})

test('git still sees an edit that was made in the same second as the index', () => {
  const { agent, undo, sh } = setUp(BASE)
  agent('git config core.trustctime false; git rm -q --cached a')
  sh('git config core.trustctime 0; touch -d @2000000000 b; git add b; echo 2 > b; touch -d @2000000000 b .git/index')
  undo()
  expect(sh('touch -d @2000000009 .git/index; git status --short')).toBe(' M b\n')
})
