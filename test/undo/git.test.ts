import { describe, expect, test } from 'vitest'
import { bothWays } from '../support/recording.ts'
import { scratchDir } from '../support/scratch.ts'
import { COMMITTED, edit, shell, startProject } from './support.ts'

const HISTORY = `${COMMITTED}; git branch other; git branch mine
  for n in 1 2 3; do echo $n >> a; git commit -qam "commit $n"; done
  git checkout -q other; echo other >> a; touch c; git add -A; git commit -qm other; git checkout -q main`
const STATE =
  'git status; git for-each-ref; git stash list; git diff; git diff --cached; git config --local -l; git fsck --no-dangling'

async function startRepository(script = '', way = {}) {
  const project = await startProject({ a: 'a\n', b: 'b\n' }, way)
  project.sh(`${HISTORY}\n${script}`)
  return { ...project, state: () => project.sh(STATE) }
}

bothWays("git's state", (way) => {
  test.each([
    ['git checkout -qb x && echo y >> a && git commit -qam y', ''],
    ['git checkout -q other', ''],
    [
      'git reset -q --hard HEAD~3; git reflog expire --expire=now --all; git gc -q --prune=now',
      'echo staged > b; git add b',
    ],
    ['git stash -q; git mv a moved; git branch -qD mine; git config user.name agent', 'echo dirty > b'],
    ['git rebase other || true', ''],
    ['rm -rf .git; git init -q nested; git -C nested commit -q --allow-empty -m nested', ''],
  ])('after %s, git is as it was, and a redo brings that back', async (command, before) => {
    const { session, turn, state, sh } = await startRepository(before, way)
    const [was, names] = [state(), sh('ls')]
    const { messageId } = await turn(shell(command))
    const describe = () => sh(`ls -A; if [ -d .git ]; then ${STATE}; fi`)
    const became = describe()
    const { report } = await session.revert({ messageId, expect: (await session.previewRevert({ messageId })).token })
    expect([state(), sh('ls'), report.complete, report.git.length > 0]).toEqual([was, names, true, true])
    await session.unrevert()
    expect(describe()).toBe(became)
  })

  test('a pushed commit stays, and the person and the model are told', async () => {
    const remote = scratchDir()
    const { session, turn, sh, notice } = await startRepository(
      `git init -q --bare ${remote}; git remote add origin ${remote}; git push -qu origin main`,
      way,
    )
    const { messageId, uncovered } = await turn(shell('echo y >> b && git commit -qam y && git push -q'))
    const { report } = await session.revert({ messageId })
    expect([uncovered[0].reason, report.complete, sh('git log -1 --format=%s')]).toEqual(['git', false, 'y\n'])
    expect(await notice()).toMatch(/push/)
  })

  test('hundreds of paths that cannot be undone neither hide a push nor are put down to someone else', async () => {
    const remote = scratchDir()
    const { session, turn } = await startRepository(
      `git init -q --bare ${remote}; git remote add origin ${remote}; git push -qu origin main`,
      way,
    )
    const { messageId, uncovered } = await turn(shell('mkfifo $(seq 250); git commit -qm y --allow-empty; git push -q'))
    const preview = await session.previewRevert({ messageId })
    expect.soft(preview.unclaimed).toEqual([])
    for (const list of [uncovered, preview.uncovered])
      expect.soft(list.filter(({ message }) => /push/.test(message))).toHaveLength(1)
    expect(uncovered.map(({ message }) => message)).toContain('Changes to 50 more paths cannot be undone.')
  })

  test("the agent's own later switch of branch is no reason to ask", async () => {
    const { session, turn, state } = await startRepository('', way)
    const before = state()
    const first = await turn(edit('b', 'b', 'agent'))
    const second = await turn(shell('git checkout -qb x && git commit -qam x'))
    expect((await session.previewRevert({ messageId: first.messageId, paths: ['b'] })).conflicts).toEqual([])
    await session.revert({ messageId: second.messageId })
    await session.revert({ messageId: first.messageId })
    expect(state()).toBe(before)
  })

  test('a nested repository that was moved goes back to its place', async () => {
    const { session, turn, sh } = await startRepository(
      'git init -q lib; git -C lib commit -q --allow-empty -m lib',
      way,
    )
    const { messageId } = await turn(shell('mv lib vendor'))
    const { report } = await session.revert({ messageId })
    expect([sh('ls; git -C lib log --format=%s'), report.complete]).toEqual(['a\nb\nlib\nlib\n', true])
  })
})

test('with git: false, the commit stays and is named', async () => {
  const { session, turn, sh, notice } = await startRepository()
  const { messageId } = await turn(shell('echo y >> b && git commit -qam y'))
  const { report } = await session.revert({ messageId, git: false })
  expect([sh('git log -1 --format=%s; git status --porcelain'), report.stays[0].path]).toEqual(['y\n M b\n', '.git'])
  expect(await notice()).toContain('".git"')
})

test("a person's commit on top stays with its branch, and the files are merged", async () => {
  const { session, turn, sh, read, notice } = await startRepository()
  const { messageId } = await turn(shell('sed -i s/^a/A/ a && git commit -qam agent'))
  sh('echo mine >> a; git commit -qam mine')
  const { report } = await session.revert({ messageId })
  expect([report.merged, report.stays[0].reason, sh('git log -1 --format=%s'), read('a')]).toEqual([
    ['a'],
    'git',
    'mine\n',
    'a\n1\n2\n3\nmine\n',
  ])
  expect(await notice()).toContain('branch main stays')
})

describe('on another branch than the turn left', () => {
  test('an undo asks first, and so does a redo', async () => {
    const { session, turn, sh, read } = await startRepository()
    const { messageId } = await turn(edit('b', 'b', 'agent'))
    sh('git commit -qam mine; git checkout -qb later')
    const asked = {
      files: ['b'],
      message: expect.stringContaining('on the branch main, but the repository is now on the branch later'),
    }
    await expect(session.revert({ messageId })).rejects.toMatchObject(asked)
    await session.revert({ messageId, onConflict: 'overwrite' })
    expect(read('b')).toBe('b\n')
    sh('git checkout -q main')
    await session.revert({ messageId, only: 'conversation' })
    await expect(session.unrevert()).rejects.toMatchObject({ files: ['b'] })
  })
})

test("while someone else's git holds a lock, an undo changes nothing and the session stays usable", async () => {
  const { session, turn, state, sh } = await startRepository()
  const before = state()
  const { messageId } = await turn(shell('echo y >> b && git commit -qam y'))
  const after = state()
  sh('touch .git/index.lock')
  await expect(session.revert({ messageId })).rejects.toMatchObject({ code: 'git-busy' })
  sh('rm .git/index.lock')
  expect([state(), (await session.info()).unfinishedUndo]).toEqual([after, undefined])
  await session.revert({ messageId })
  expect(state()).toBe(before)
})

test('branches of one name that stay in two repositories are both named', async () => {
  const { session, turn, sh } = await startProject({ '.gitignore': 'lib\n', 'lib/a': 'a' })
  sh(`${COMMITTED}; cd lib; ${COMMITTED}`)
  const commitInBoth = (name) => `for top in . lib; do git -C $top commit -q --allow-empty -m ${name}; done`
  const { messageId } = await turn(shell(commitInBoth('agent')))
  sh(commitInBoth('mine'))
  expect((await session.revert({ messageId })).report.stays.map(({ message }) => message)).toEqual([
    'The branch main stays, because you have committed on top of it.',
    'In lib/.git: The branch main stays, because you have committed on top of it.',
  ])
})
