import { mkdirSync, readdirSync, renameSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { giveToUser, IS_EXHAUSTIVE, spread } from './host.ts'
import { keepCopy, pictureOf, projectAfterTurn, sh } from './project.ts'

/** A project whose undo was killed just before an operation that matches `pattern`. `at` matches came before it. */
async function killedAt(pattern: RegExp, at = 0) {
  const project = await projectAfterTurn()
  const { root, worktree, host, startHost, messageId, done, undone } = project
  await host.arm({ kind: 'kill', at, only: pattern.source })
  await expect(host.session('revert', { messageId })).rejects.toMatchObject({ code: 'killed' })
  expect([done, undone]).not.toContainEqual(pictureOf(worktree))
  return { ...project, host: await startHost(), moved: join(root, 'moved') }
}

/** The old file has been moved aside, and the new one is not in its place yet. */
const BETWEEN_RENAMES = /^rename .*\/merged$/

async function expectStuck(host, why: RegExp) {
  const { sessions } = await host.runtime('listSessions')
  expect(sessions).toMatchObject([{ unfinishedUndo: { message: expect.stringMatching(why) } }])
  for (const call of [['prompt', 'true'], ['unrevert'], ['previewRevert'], ['purgeTrash']]) {
    await expect(host.session(...call), call[0]).rejects.toMatchObject({ code: 'undo-unfinished' })
  }
}

async function expectUndoneThenRedo({ host, messageId, done, undone }, worktree: string) {
  const { sessions } = await host.runtime('listSessions')
  expect([sessions[0].revert, sessions[0].unfinishedUndo]).toEqual([{ messageId }, undefined])
  expect(pictureOf(worktree)).toEqual(undone)
  await host.session('unrevert')
  expect(pictureOf(worktree)).toEqual(done)
}

test('a killed undo waits while its worktree is missing or an empty stand-in, and is finished when it is back', async () => {
  const project = await killedAt(BETWEEN_RENAMES)
  const { host, worktree, moved } = project
  renameSync(worktree, moved)
  await expectStuck(host, /half done.*moved or deleted/)
  mkdirSync(worktree)
  giveToUser(worktree)
  await expectStuck(host, /half done.*is empty/)
  rmdirSync(worktree)
  renameSync(moved, worktree)
  await expectUndoneThenRedo(project, worktree)
})

test.each([
  ['with a read-only folder open', /^rename .*read-only\/c$/, 1],
  ["with git's locks held", /^rename .*\.git\/index$/, 0],
])('an undo that was killed %s is finished by moving the session', async (_, pattern, at) => {
  const project = await killedAt(pattern, at)
  const { host, worktree, moved } = project
  renameSync(worktree, moved)
  await expectStuck(host, /half done/)
  await host.runtime('gc')
  await host.session('move', moved)
  await expectUndoneThenRedo(project, moved)
})

test('abandoning an undo whose worktree is gone claims nothing, and frees the session', async () => {
  const { host, worktree } = await killedAt(BETWEEN_RENAMES)
  sh(worktree, 'chmod -R u+w .; rm -rf "$PWD"')
  await expectStuck(host, /moved or deleted/)
  const { files } = await host.session('abandonUndo')
  expect(files.map(({ path }) => path)).toEqual(expect.arrayContaining(['.env', 'merged', 'created', '.git']))
  expect(new Set(files.map(({ state }) => state))).toEqual(new Set(['unknown']))
  const { revert, unfinishedUndo } = await host.session('info')
  expect([revert, unfinishedUndo]).toEqual([undefined, undefined])
  await expect(host.session('abandonUndo')).rejects.toMatchObject({ code: 'nothing-to-abandon' })
  sh('/', `mkdir ${worktree}`)
  expect(await host.session('prompt', 'true')).toMatchObject({ status: 'completed' })
})

test('abandoning an undo whose worktree is there says truly where each file stands, and it can be redone', async () => {
  const { host, worktree, done, undone } = await killedAt(/^rename .*\/deleted$/)
  await host.arm({ kind: 'full disk', at: 0, only: '/project' })
  await expectStuck(host, /half done.*ENOSPC/)
  const { files } = await host.session('abandonUndo')
  await host.arm()

  const now = pictureOf(worktree)
  const stateOf = (path) => (now[path] === undone[path] ? 'done' : now[path] === done[path] ? 'not-done' : 'unknown')
  const report = files.filter(({ path }) => path !== '.git')
  expect(report).toEqual(report.map(({ path }) => ({ path, state: stateOf(path) })))
  expect(new Set(report.map(({ state }) => state))).toEqual(new Set(['done', 'not-done', 'unknown']))
  expect((await host.session('info')).unfinishedUndo).toBeUndefined()
  // What the agent had written is in the trash, whatever became of the file.
  expect((await host.session('trash')).map(({ path }) => path)).toEqual(expect.arrayContaining(['.env', 'to-file']))

  await host.session('unrevert')
  const redone = pictureOf(worktree)
  for (const { path, state } of report) if (state !== 'unknown') expect(redone[path], path).toBe(done[path])
})

test('an undo or a redo in a folder that the person has moved changes nothing, and says why', async () => {
  const { root, host, worktree, messageId, done, undone } = await projectAfterTurn()
  const moved = join(root, 'moved')
  for (const [call, picture] of [
    [['revert', { messageId }], done],
    [['unrevert'], undone],
  ]) {
    const { revert } = await host.session('info')
    renameSync(worktree, moved)
    await expect(host.session(...call)).rejects.toMatchObject({
      code: 'worktree-missing',
      message: expect.stringContaining(worktree),
    })
    expect([readdirSync(root).sort(), pictureOf(moved)]).toEqual([['data', 'moved'], picture])
    const info = await host.session('info')
    expect([info.revert, info.unfinishedUndo]).toEqual([revert, undefined])
    renameSync(moved, worktree)
    await host.session(...call)
  }
  expect(pictureOf(worktree)).toEqual(done)
})

test(
  'a move keeps the pending redo, the undo, git and the trash, through kill -9 and gc',
  async () => {
    const { root, host, startHost, worktree, messageId, done, undone } = await projectAfterTurn()
    await host.session('revert', { messageId })
    const trash = await host.session('trash')
    // From here on, only Belay has the agent's commit and stash.
    sh(worktree, 'git reflog expire --expire=now --all; git gc -q --prune=now')
    const moved = join(root, 'moved')
    renameSync(worktree, moved)
    await host.order('close')
    const putBack = keepCopy(root)

    async function moveIn(host, fault?) {
      await host.session('info')
      await host.arm(fault)
      await host.session('move', moved)
      return host.operations()
    }
    async function expectAllKept() {
      await host.runtime('gc')
      await host.session('move', moved)
      await host.runtime('gc')
      expect(await host.session('trash')).toEqual(trash)
      await host.session('unrevert')
      expect(pictureOf(moved)).toEqual(done)
      await host.session('revert', { messageId })
      expect(pictureOf(moved)).toEqual(undone)
      await host.session('restoreFromTrash', trash.find(({ path }) => path === '.env').id)
      expect(pictureOf(moved)['.env']).toBe(done['.env'])
    }

    const operations = await moveIn(await startHost())
    expect(operations.filter((line) => line.startsWith('link')).length).toBeGreaterThan(20)
    await expectAllKept()
    const recorded = operations.findLastIndex((line) => line.startsWith('link'))
    const afterRecord = operations.findIndex((line, at) => at > recorded && line.startsWith('update')) + 1
    for (const at of new Set([...spread([...operations.keys()].slice(0, afterRecord + 10), 1), afterRecord])) {
      await host.order('close')
      putBack()
      const killed = moveIn(await startHost(), { kind: 'kill', at })
      await expect(killed, operations[at]).rejects.toMatchObject({ code: 'killed' })
      await expectAllKept()
    }
  },
  IS_EXHAUSTIVE ? 3_600_000 : undefined,
)
