import { join } from 'node:path'
import { expect, test } from 'vitest'
import { headOver } from '../../src/snapshot/git-state/index.ts'
import { BASE, outcomes, PRUNE, setUp, WITH_REMOTE } from './support.ts'

const UPSTREAM = `mkdir ../up; (cd ../up; ${BASE}; save a 2; git config uploadpack.allowFilter true)`
const SUBMODULE = `${UPSTREAM}; git submodule -q add ../up sub`
const EVERYTHING = 'git for-each-ref; git reflog --all; git -C sub reflog; git submodule status; git worktree list'

test.each([
  ['.git', 'rm -rf .git'],
  ['the whole worktree', 'cd ..; rm -rf project'],
  ['.git, with a new one in its place', 'rm -rf .git; git init -q; save z 1'],
])('a repository comes back whole after the deletion of %s', (_, command) => {
  const { agent, undo, redo, meaning, sh, fsck } = setUp(`${WITH_REMOTE}; mkdir ../up; (cd ../up; ${BASE})
    git submodule -q add "$PWD/../up" sub; git commit -qm sub; git gc -q; (cd sub; save a mine); git notes add -m note
    git worktree add -q ../linked; echo 2 > a; git stash -q; echo staged > b; git add b
    mkdir .git/hooks; echo hook > .git/hooks/pre-push`)
  const picture = () => [meaning(), meaning('sub'), meaning('../linked'), sh(EVERYTHING)]
  const before = picture()
  agent(command)
  const after = meaning()
  const { steps, items } = undo()
  expect(outcomes(items)).toEqual(['repository restored', 'repository restored'])
  expect(picture()).toEqual(before)
  fsck()
  fsck('sub')
  redo(steps)
  expect(meaning()).toBe(after)
})

test.each([
  ['init', `git init -q lib; cd lib; save a 1`],
  ['clone', 'git clone -q ../up lib'],
  ['partial clone', 'git clone -q --filter=blob:none "file://$PWD/../up" lib'],
])("the agent's %s is removed, and comes back on redo", (_, command) => {
  const { agent, undo, redo, meaning, sh, fsck } = setUp(UPSTREAM)
  expect(agent(command).irreversible).toEqual([])
  agent('cd lib; save c 1')
  const after = meaning('lib')
  const { steps } = undo()
  expect(sh('ls -A lib | grep git || true')).toBe('')
  redo(steps)
  expect(meaning('lib')).toBe(after)
  fsck('lib')
})

test.each([
  ['committed', 'save c 1'],
  ['committed and reset', 'save c 1; git reset -q --hard HEAD~'],
  ['changed a setting', 'git config user.name me'],
  ['stored large files', 'mkdir -p .git/lfs/objects/ab'],
])("the agent's repository stays if the person has %s in it", (_, later) => {
  const { agent, undo, sh } = setUp('')
  agent(BASE)
  sh(later)
  expect(undo()).toMatchObject({ steps: [], items: [{ kind: 'repository', outcome: 'stays' }] })
})

test.each([
  ['git notes add -m note', 'refs/notes/commits stays.'],
  ['git update-ref -d refs/kept/one', 'refs/kept/one stays. refs/kept/one was at '],
  ['git update-ref refs/x/a HEAD; git update-ref refs/x/b HEAD', 'refs/x/a and 1 more under refs/x stays.'],
  ['git fetch -q origin main:refs/pull/1; git remote prune origin', undefined],
])('a ref that no undo moves is named, unless it was fetched: %s', (command, named) => {
  const { agent } = setUp(`${WITH_REMOTE}; git update-ref refs/kept/one HEAD`)
  const messages = agent(command).irreversible.map(({ message }) => message)
  expect(messages).toEqual(named ? [expect.stringContaining(named)] : [])
})

test('a nested repository that was moved goes back to its place', () => {
  const { agent, undo, meaning } = setUp(`mkdir lib; cd lib; ${BASE}`)
  const before = meaning('lib')
  agent('mv lib moved')
  undo()
  expect([meaning('lib'), meaning('moved')]).toEqual([before, 'no repository'])
})

test('the repository above the worktree is covered', () => {
  const { agent, undo, meaning, project } = setUp(`${BASE}; mkdir -p apps/web`, { within: 'apps/web' })
  const before = meaning()
  expect(agent('git checkout -qb x; save a 2').changes).toMatchObject([{ path: '../../.git' }])
  expect(headOver(join(project, 'apps/web'), 'src/a.ts')).toEqual({ repository: '../../.git', head: 'refs/heads/x' })
  undo()
  expect(meaning()).toBe(before)
})

test.each([
  ['a commit in it', `cd sub; git checkout -q --detach; save a 3; git branch -D main; ${PRUNE}; cd ..; git add sub`],
  ['the deletion of its folder', 'rm -rf sub'],
  ['a move', 'mkdir deep; git mv sub deep/sub'],
  ['deinit', 'git submodule -q deinit -f sub'],
  ['the deletion of its git folder too', 'git rm -qf sub; rm -rf .git/modules'],
])('a submodule goes back after %s', (_, command) => {
  const { agent, undo, meaning, fsck } = setUp(`${BASE}; ${SUBMODULE.replace('add ../up', 'add "$PWD/../up"')}`)
  const before = [meaning(), meaning('sub')]
  agent(command)
  undo()
  expect([meaning(), meaning('sub')]).toEqual(before)
  fsck('sub')
})

test('a submodule whose git folder changed before its pointer was deleted is not claimed as restored', () => {
  const { agent, undo } = setUp(`${BASE}; ${SUBMODULE.replace('add ../up', 'add "$PWD/../up"')}`)
  agent('(cd sub; save a 3); rm -rf sub')
  expect(outcomes(undo().items)).toContain('repository stays')
})

test('a linked worktree is covered, and a branch that another one has checked out stays', () => {
  const { agent, undo, meaning, sh } = setUp(`${BASE}; git worktree add -q linked`, { within: 'linked' })
  const before = meaning('linked')
  agent('cd linked; save a 2; git stash list; git branch held')
  sh('git worktree add -q ../third held')
  expect(outcomes(undo().items).sort()).toEqual(['branch held stays', 'branch linked restored', 'index restored'])
  sh('git worktree remove ../third; git branch -D held')
  expect(meaning('linked')).toBe(before)
})

test('a worktree that the agent added goes with its branch, and both come back', () => {
  const { agent, undo, redo, meaning, sh, fsck } = setUp(BASE)
  const before = meaning()
  agent('git worktree add -q linked; cd linked; save a 2; echo staged > b; git add b')
  const after = meaning('linked')
  const { steps } = undo()
  expect([meaning(), sh(`${PRUNE}; git worktree list | wc -l`).trim()]).toEqual([before, '1'])
  redo(steps)
  expect(meaning('linked')).toBe(after)
  fsck('linked')
})

test.each([
  ['deleted', 'rm -rf linked'],
  ['moved', 'git worktree move linked moved'],
])('a linked worktree that was %s comes back, and goes again', (_, command) => {
  const { agent, undo, redo, sh } = setUp(`${BASE}; git worktree add -q linked`)
  const picture = () => sh('cat .git/worktrees/*/gitdir; find . -name .git | sort')
  const before = picture()
  agent(command)
  const after = picture()
  const { steps } = undo()
  expect(picture()).toBe(before)
  redo(steps)
  expect(picture()).toBe(after)
})

test('a repository that cannot be covered is a problem, and is never taken for a new one', () => {
  const { agent, undo, capture, meaning } = setUp(
    `${BASE}; cp .git/config ../config; git config extensions.refStorage reftable`,
  )
  expect(capture().problems).toEqual([{ path: '.git', message: expect.stringContaining('reftable') }])
  expect(agent('cp ../config .git/config').irreversible).toHaveLength(1)
  expect(undo()).toMatchObject({ steps: [], items: [{ kind: 'repository', outcome: 'stays' }] })
  expect(meaning()).toContain('refs/heads/main')
})

test('headOver finds the innermost repository', () => {
  const { project, root } = setUp(`${BASE}; mkdir lib; cd lib; ${BASE}; git checkout -q --detach`)
  expect(headOver(project, 'lib/src/x')).toEqual({ repository: 'lib/.git', head: 'detached' })
  expect(headOver(project, 'other/x')).toEqual({ repository: '.git', head: 'refs/heads/main' })
  expect(headOver(root, 'x')).toBeUndefined()
})
