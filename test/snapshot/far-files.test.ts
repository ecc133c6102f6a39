import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { LocalFileSystemRuntime, SnapshotService } from '../../src/exports/snapshot.ts'
import { bothWays } from '../support/recording.ts'
import { agentWith, calling, tool } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { COMMITTED, shell, startProject, treeOf, write } from '../undo/support.ts'

/** As an element of an array, `undefined` becomes null. */
const throughJson = (value) => JSON.parse(JSON.stringify([value]))[0]

/** A file system whose every argument and result passes through JSON. `far` rewrites the paths on their way. */
function overJson({ far = (json) => json, hasUndo = true } = {}) {
  const local = new LocalFileSystemRuntime({ root: scratchDir() })
  onTestFinished(() => local.close())
  const forward =
    (method) =>
    async (...sent) => {
      const [{ worktree, owner }, ...rest] = JSON.parse(far(JSON.stringify(sent)))
      const target = { ...local.snapshotState({ worktree }), owner }
      return throughJson(await local[method](target, ...rest))
    }
  return {
    snapshotState: ({ worktree }) => ({ worktree, repository: '' }),
    run: forward('run'),
    ...(hasUndo && { runUndo: forward('runUndo') }),
    gc: async () => throughJson(await local.gc()),
  }
}

test("each of a tracker's operations works through JSON, with its optional arguments left out", async () => {
  const worktree = scratchDir({ a: 'old\n' })
  const fileSystem = overJson()
  const tracker = new SnapshotService(fileSystem).tracker(fileSystem.snapshotState({ worktree }), 'one')
  const change = () => writeFileSync(join(worktree, 'a'), 'new\n')
  const text = () => readFileSync(join(worktree, 'a'), 'utf8')

  const [before, baseline] = [await tracker.track(), await tracker.baseline()]
  change()
  const after = await tracker.track()
  const { changes } = await tracker.changesSince([baseline])
  expect(await tracker.lastTree()).toBe(after)
  expect(await tracker.diff(before)).toContain('+new')
  expect(await tracker.diffFull(before, after)).toEqual(await tracker.diffChanges([changes]))
  for (const takeBack of [
    async () => tracker.apply((await tracker.planUndo([{ changes }])).changes),
    async () => tracker.revert([await tracker.patch(before)]),
    () => tracker.restore(before),
  ]) {
    change()
    await takeBack()
    expect(text()).toBe('old\n')
  }

  await tracker.share('two')
  await tracker.release()
  await fileSystem.gc()
  await new SnapshotService(fileSystem).tracker(fileSystem.snapshotState({ worktree }), 'two').restore(after)
  expect(text()).toBe('new\n')
})

test('a local file system takes null for the options of snapshotState', () => {
  const local = new LocalFileSystemRuntime({ root: scratchDir() })
  expect(local.snapshotState(throughJson(undefined))).toEqual(local.snapshotState())
})

bothWays('a session whose file system is reached through JSON', (way) => {
  test('undoes and redoes files and commits, and keeps a trash', async () => {
    const project = await startProject({ a: 'old\n', b: 'old\n' }, { ...way, fileSystem: overJson() })
    const { runtime, session, turn, read, sh, byHand } = project
    sh(COMMITTED)
    const { messageId } = await turn(write('c', 'made\n'), shell('echo new > a; rm b; git commit -qam second'))
    expect((await session.diff(messageId)).map(({ file }) => file)).toEqual(['a', 'b', 'c'])

    await session.revert({ messageId })
    expect([read('a'), read('b'), sh('git log --format=%s; git status --short')]).toEqual(['old\n', 'old\n', 'first\n'])
    await session.unrevert()
    expect([read('a'), sh('git log --format=%s')]).toEqual(['new\n', 'second\nfirst\n'])

    byHand('a', 'mine\n')
    await expect(session.revert({ messageId })).rejects.toMatchObject({ code: 'revert-conflict' })
    await session.revert({ messageId, onConflict: 'overwrite' })
    await session.restoreFromTrash((await session.trash()).find(({ path }) => path === 'a').id)
    expect(read('a')).toBe('mine\n')
    expect((await session.purgeTrash()).purged).toBeGreaterThan(0)
    expect(await session.trash()).toEqual([])
    await runtime.deleteSession(session.id)
  })

  test('follows a worktree that was moved', async () => {
    const { session, turn, worktree } = await startProject({ a: 'old\n' }, { ...way, fileSystem: overJson() })
    const { messageId } = await turn(shell('echo new > a'))
    const moved = join(scratchDir(), 'moved')
    renameSync(worktree, moved)
    await session.move(moved)
    await session.revert({ messageId })
    expect(readFileSync(join(moved, 'a'), 'utf8')).toBe('old\n')
  })
})

describe('a worktree that is not on this disk', () => {
  test.each([true, false])('is worked in and undone by a file system of its own (runUndo: %s)', async (hasUndo) => {
    const [worktree, real] = [join(scratchDir(), 'absent'), scratchDir({ a: 'old', b: 'old' })]
    const before = treeOf(real)
    const seen = []
    const change = (path) => (_, ctx) => {
      seen.push(ctx.worktree)
      writeFileSync(join(real, path), 'new')
      return 'changed'
    }
    const tools = [tool('declared', change('a'), { writes: () => ['a'] }), tool('undeclared', change('b'))]
    const agent = agentWith([calling('declared'), calling('undeclared'), 'done'], { tools })
    const fileSystem = overJson({ far: (json) => json.replaceAll(worktree, real), hasUndo })
    const runtime = await startRuntime(agent, { fileSystem })
    const session = await runtime.createSession({ worktree })
    const run = await session.prompt('Go')
    expect([(await run.result).status, seen]).toEqual(['completed', [worktree, worktree]])
    expect((await session.diff()).map(({ file }) => file)).toEqual(['a', 'b'])
    await session.revert({ messageId: run.messageId })
    expect([treeOf(real), existsSync(worktree)]).toEqual([before, false])
  })

  test("is refused by this machine's file system", async () => {
    const fileSystem = new LocalFileSystemRuntime({ root: scratchDir() })
    const runtime = await startRuntime(agentWith([]), { fileSystem })
    const creating = runtime.createSession({ worktree: join(scratchDir(), 'absent') })
    await expect(creating).rejects.toMatchObject({ code: 'invalid-worktree' })
  })
})
