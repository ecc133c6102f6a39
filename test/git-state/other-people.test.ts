import { expect, test } from 'vitest'
import { BASE, DIVERGED, outcomes, PRUNE, setUp, WITH_REMOTE } from './support.ts'

const THEY_PUSH = 'git clone -q ../remote ../theirs; (cd ../theirs; save theirs 1; git push -q)'

test('a branch that the person committed on stays, and nothing is left staged', () => {
  const { agent, undo, sh } = setUp(BASE)
  agent('echo 2 > a; git add a')
  sh('git tag mine')
  agent('git commit -qm agent')
  sh('save b 2')
  const { steps, items } = undo()
  expect(steps).toEqual([])
  expect(items.map(({ message }) => message)).toContain(
    'The branch main stays, because you have committed on top of it.',
  )
  expect(outcomes(items)).toEqual(['branch main stays', 'index stays'])
})

test('HEAD stays on a new branch that the person committed on', () => {
  const { agent, undo, sh } = setUp(BASE)
  agent('git checkout -qb x; save a 2; git tag v')
  sh('save b 2')
  expect(outcomes(undo().items)).toEqual(['tag v restored', 'head stays', 'index stays', 'branch x stays'])
  expect(sh('git status --short --branch')).toBe('## x\n')
})

test('HEAD and the index stay if the person has switched branch', () => {
  const { agent, undo, sh } = setUp(BASE)
  agent('git checkout -qb x; save a 2')
  sh('git checkout -qb mine')
  expect(outcomes(undo().items)).toEqual(['branch x restored', 'head stays', 'index stays'])
  expect(sh('git status --short --branch')).toBe('## mine\n')
})

test('a branch that the person has checked out is not deleted', () => {
  const { agent, undo, sh } = setUp(BASE)
  agent('git branch x')
  sh('git checkout -q x')
  expect(outcomes(undo().items)).toEqual(['branch x stays'])
})

test('a rebase that the person has worked on stays whole', () => {
  const { agent, undo, sh, meaning } = setUp(`${DIVERGED}; save a again`)
  agent('! git rebase other')
  sh('echo both > a; git add a; ! git rebase --continue')
  const theirs = meaning()
  expect(outcomes(undo().items)).toEqual(['head stays', 'index stays', 'operation rebase stays'])
  expect(meaning()).toBe(theirs)
})

test('there is nothing to say if the person has already aborted the rebase', () => {
  const { agent, undo, sh } = setUp(DIVERGED)
  agent('! git rebase other')
  sh('git rebase --abort')
  expect(undo()).toEqual({ steps: [], items: [] })
})

test('the index merges path by path', () => {
  const { agent, undo, sh } = setUp(`${BASE}; save d 1`)
  agent('echo 2 > a; echo 2 > b; git add a b; git rm -q d')
  sh('echo 3 > b; mkdir d; echo 1 > d/e; echo 1 > constructor; git add b d constructor')
  expect(outcomes(undo().items)).toEqual(['index merged', 'index stays'])
  expect(sh('git diff --cached --name-status --no-renames')).toBe('M\tb\nA\tconstructor\nD\td\nA\td/e\n')
})

test('a sparse index merges with one that the person has expanded', () => {
  const { agent, undo, sh } = setUp(`${BASE}; mkdir out; save out/y 1; git sparse-checkout set --sparse-index in`)
  agent('echo 2 > a; git add a')
  sh('git sparse-checkout add out; echo 2 > out/y; git add out')
  undo()
  expect(sh('git diff --cached --name-only')).toBe('out/y\n')
})

test("the stash merges around the person's later entries", () => {
  const stash = (name: string) => `echo ${name} > a; git stash -qm ${name}`
  const { agent, undo, sh } = setUp(`${BASE}; ${stash('one')}; ${stash('two')}; ${stash('three')}`)
  agent(`git stash drop -q stash@{1}; ${stash('agent')}`)
  sh(stash('later'))
  expect(outcomes(undo().items)).toEqual(['stash merged'])
  expect(sh('git stash list --format=%s | cut -d" " -f3; git show stash@{2}:a')).toBe('later\nthree\ntwo\none\ntwo\n')
})

test('the config merges by key, and no item shows a value', () => {
  const { agent, undo, sh } = setUp(
    `${BASE}; git config --add m.v 1; git config --add m.v "2 # two"; git config both.k 0`,
  )
  agent('git config --remove-section m; git config both.k secret; git config url.https://secret@h/.insteadOf secret')
  sh('git config both.k mine; git config user.name me; echo "# my note" >> .git/config')
  const { items } = undo()
  expect(sh('git config --local --list | grep -v ^core | sort; grep -c "my note" .git/config')).toBe(
    'both.k=mine\nm.v=1\nm.v=2 # two\nuser.name=me\n1\n',
  )
  expect(outcomes(items)).toContain('config both.k stays')
  expect(JSON.stringify(items)).not.toContain('secret')
})

test.each([
  ['the agent', ['save a 2; git push -q'], ''],
  ['the agent, which then expired the reflogs', [`save a 2; git push -q; ${PRUNE}`], ''],
  ['the agent, which then pulled', [`save a 2; git push -q; ${THEY_PUSH}; git pull -q`], ''],
  ['a later command', ['save a 2', 'git push -q'], ''],
  ['the person', ['save a 2'], 'git push -q'],
])('a commit that was pushed by %s stays', (_, commands, later) => {
  const { agent, undo, sh } = setUp(WITH_REMOTE)
  const warnings = commands.flatMap((command) => agent(command).irreversible)
  sh(later)
  const { steps, items } = undo()
  expect(steps).toEqual([])
  expect(items.find(({ kind }) => kind === 'branch')?.message).toMatch(
    /main stays, because its commit \w+ has been pushed/,
  )
  expect(warnings).toHaveLength(later ? 0 : 1)
  expect(outcomes(items)).toContain('push origin/main stays')
})

test('a branch that a fetch has pruned is no push, even if another remote has one of that name', () => {
  const { agent } = setUp(`${WITH_REMOTE}; git push -q origin main:old; git clone -q --bare ../remote ../fork
    git remote add fork ../fork; git -C ../remote branch -D old`)
  expect(agent('git fetch -q --all --prune').irreversible).toEqual([])
})

test('a pushed branch stays with its upstream, and HEAD goes back', () => {
  const { agent, undo, sh } = setUp(WITH_REMOTE)
  for (const command of ['git checkout -qb x', 'save a 2', 'git push -qu origin x']) agent(command)
  undo()
  expect(sh('git checkout -q a; git status --short --branch; git rev-parse --abbrev-ref x@{u}')).toBe(
    '## main...origin/main\norigin/x\n',
  )
})

test.each([
  ['older commits', 'save a 2', 'git push -q'],
  ['a rewind', 'save a 2; git push -q', 'git push -qf origin HEAD~:main'],
  ['a deletion', 'git push -q origin main:old', 'git push -q origin :old'],
  ['a deletion after a fetch', 'git push -q origin main:old', 'git fetch -qp; git push -q origin :old'],
])('a push of %s is named as not undone', (_, script, command) => {
  const { agent, undo } = setUp(`${WITH_REMOTE}; ${script}`)
  expect(agent(command).irreversible).toEqual([{ path: '.git', message: expect.stringContaining('cannot be undone') }])
  expect(undo()).toMatchObject({ steps: [], items: [{ kind: 'push', outcome: 'stays' }] })
})

test.each([
  ['a pull', '', 'git pull -q'],
  ['a pull that merges', 'save mine 1', 'git pull -q --no-rebase'],
  ['a pull that rebases, with the reflogs expired', 'save mine 1', `git pull -q --rebase; ${PRUNE}`],
  ['the renaming of a remote', '', 'git remote rename origin up'],
])('%s is no push, and is undone', (_, script, command) => {
  const { agent, undo, meaning } = setUp(`${WITH_REMOTE}; ${THEY_PUSH}; ${script}`)
  const before = meaning()
  expect(agent(command).irreversible).toEqual([])
  undo()
  expect(meaning()).toBe(before)
})

test('what changes between planning and applying is skipped', () => {
  const { agent, plan, apply, sh } = setUp(BASE)
  agent('save a 2; git tag v')
  const { steps } = plan()
  sh('save b 2')
  expect(outcomes(apply(steps).skipped)).toEqual(['branch main stays', 'index stays'])
  expect(sh('git tag; git status --short; git rev-list --count HEAD')).toBe('3\n')
})
