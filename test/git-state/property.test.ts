import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DIVERGED, PRUNE, setUp } from './support.ts'

const RUNS = Number(process.env.BELAY_GIT_RUNS ?? 5)

const branch = fc.constantFrom('main', 'other', 'x', 'x/y')
const file = fc.constantFrom('a', 'b', 'c')
const word = fc.constantFrom('1', '2', '3')
const command = fc.oneof(
  fc.tuple(file, word).map(([name, text]) => `save ${name} ${text}`),
  fc.tuple(file, word).map(([name, text]) => `echo ${text} > ${name}; git add ${name}`),
  fc.tuple(file, word).map(([name, text]) => `echo s${text} > ${name}; git stash`),
  fc
    .tuple(fc.constantFrom('checkout', 'checkout -B', 'branch -D', 'branch -m', 'tag -f', 'tag -d'), branch)
    .map((words) => `git ${words.join(' ')}`),
  fc
    .tuple(fc.constantFrom('merge', 'rebase', 'rebase --apply', 'cherry-pick', 'revert'), branch)
    .map((words) => `git ${words.join(' ')}`),
  fc
    .tuple(fc.constantFrom('rm --cached', 'add -N', 'update-index --assume-unchanged'), file)
    .map((words) => `git ${words.join(' ')}`),
  fc
    .tuple(fc.constantFrom('config a.b', 'config --add a.c', 'config --unset-all a.c'), word)
    .map((words) => `git ${words.join(' ')}`),
  fc.constantFrom(
    'git reset --hard HEAD~',
    'git reset --soft HEAD~',
    'git commit --amend -am z',
    'git checkout --detach',
  ),
  fc.constantFrom(
    'git stash pop',
    'git stash drop',
    'git stash clear',
    'git rebase --abort',
    'git bisect start HEAD HEAD~2',
  ),
  fc.constantFrom(PRUNE, 'git pack-refs --all', 'git update-index --split-index', 'rm -rf .git; git init'),
)
/** One shell call. Its commands may fail. */
const call = fc.array(command, { minLength: 1, maxLength: 3 }).map((list) => `set +e; ${list.join('; ')}; true`)

test('after any git commands, undo gives the state before them, and redo the state after', () => {
  const property = fc.property(call, fc.array(call, { minLength: 1, maxLength: 3 }), (prelude, calls) => {
    const { agent, undo, redo, meaning, fsck, sh } = setUp(`${DIVERGED}; ${prelude}`)
    const before = meaning()
    for (const commands of calls) agent(commands)
    const after = meaning()
    const { steps, items } = undo()
    expect([meaning(), items.filter(({ outcome }) => outcome === 'stays')]).toEqual([before, []])
    fsck()
    sh('git -c gc.reflogExpire=now -c gc.reflogExpireUnreachable=now gc -q --prune=now')
    redo(steps)
    expect(meaning()).toBe(after)
    fsck()
  })
  fc.assert(property, { seed: 1, numRuns: RUNS })
})

test("after the person's own commands, undo loses none of their refs, and redo leads back", () => {
  const property = fc.property(call, call, (commands, later) => {
    const { agent, undo, redo, meaning, fsck, sh } = setUp(DIVERGED)
    const refs = () => sh('git for-each-ref refs/heads refs/tags').split('\n')
    agent(commands)
    const left = refs()
    sh(later)
    const [theirs, own] = [meaning(), refs().filter((line) => !left.includes(line))]
    const hasCommit = () => sh('git rev-parse -q --verify HEAD || true') !== ''
    const hadCommit = hasCommit()
    const { steps } = undo()
    expect(refs()).toEqual(expect.arrayContaining(own))
    expect(hasCommit() || !hadCommit).toBe(true)
    fsck()
    redo(steps)
    expect(meaning()).toBe(theirs)
  })
  fc.assert(property, { seed: 1, numRuns: RUNS })
})
