// A stop can cut `rm -rf` short, and leave a repository with some of its objects.
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { bothWays } from '../support/recording.ts'
import { COMMITTED, shell, startProject } from '../undo/support.ts'
import { BASE, DIVERGED, PRUNE, setUp } from './support.ts'

const looseFileOf = (name) => `.git/objects/$(git rev-parse ${name} | sed 's|..|&/|')`

bothWays('a repository that has lost objects', (way) => {
  test.each([
    ['one blob', 'true', `rm -f ${looseFileOf('HEAD:a')}`],
    ['its config and all loose objects', 'true', 'rm -rf .git/config .git/objects/??'],
    ['its objects folder', 'true', 'rm -rf .git/objects'],
    ['its refs folder and its HEAD', 'true', 'rm -rf .git/refs .git/HEAD'],
    ['its pack', 'git gc -q', 'rm -f .git/objects/pack/*'],
    ['its objects after a commit', 'true', 'git commit -qm second --allow-empty; rm -rf .git/objects/??'],
  ])('is whole again after the undo, and after a redo and another undo: %s', async (_, script, command) => {
    const { session, turn, sh } = await startProject({ a: 'a\n' }, way)
    sh(`${COMMITTED}; git config maintenance.auto false; ${script}`)
    const state = () =>
      sh('git fsck --full --no-dangling; git log --format=%H; git config --local --list; git status -s')
    const before = state()
    const { messageId } = await turn(shell(command))
    expect((await session.revert({ messageId })).report.complete).toBe(true)
    expect(state()).toBe(before)
    await session.unrevert()
    await session.revert({ messageId })
    expect(state()).toBe(before)
  })

  test('is reported, if it is behind a pointer', async () => {
    const { session, turn, sh } = await startProject({ a: 'a\n' }, way)
    sh('git init -q -b main --separate-git-dir "$PWD.git"; git add a; git commit -qm first')
    onTestFinished(() => sh('rm -rf "$PWD.git"'))
    const { messageId } = await turn(shell('git update-ref refs/heads/x HEAD; rm -rf "$PWD.git"/objects/??'))
    expect((await session.revert({ messageId })).report.stays).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining('Objects that .git needs were deleted') }),
    )
  })
})

test('wherever rm -rf is cut off, the undo gives back the whole repository', () => {
  fc.assert(
    fc.property(fc.boolean(), fc.func(fc.nat()), fc.nat(), (isPacked, rankOf, cut) => {
      const { sh, agent, undo, meaning, fsck } = setUp(`${DIVERGED}; ${isPacked ? 'git gc -q' : ''}`)
      const before = meaning()
      // The order of a folder's entries depends on the file system.
      const tops = sh('ls .git')
        .trim()
        .split('\n')
        .sort((a, b) => rankOf(a) - rankOf(b))
      const paths = sh(`cd .git; find ${tops.join(' ')} -depth`)
        .trim()
        .split('\n')
      agent(`cd .git; rm -df ${paths.slice(0, 1 + (cut % paths.length)).join(' ')}`)
      undo()
      fsck()
      expect(meaning()).toBe(before)
    }),
    { seed: 1, numRuns: 12 },
  )
})

test("a change stays, and says why, if someone else has since deleted the repository's objects folder", () => {
  const { sh, agent, undo } = setUp(BASE)
  agent('git branch x')
  sh('rm -rf .git/objects')
  expect(undo()).toMatchObject({
    steps: [],
    items: [{ outcome: 'stays', message: expect.stringContaining('is missing') }],
  })
})

test.each([PRUNE, 'git reflog expire --expire=now --all; git prune', 'git repack -q; git prune-packed'])(
  'what git itself removes is no loss: %s',
  (command) => {
    const { agent } = setUp(`${BASE}; save a 2; git reset -q --hard HEAD~`)
    expect(agent(command).changes).toEqual([])
  },
)
