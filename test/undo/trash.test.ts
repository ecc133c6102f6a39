import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { MemoryStore, SessionRevertService } from '../../src/exports/session.ts'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { agentWith } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { COMMITTED, edit, look, obey, shell, startProject, write } from './support.ts'

test('what an undo deletes or overwrites can be brought back, after later prompts and gc', async () => {
  const { runtime, session, turn, read, byHand, tree } = await startProject({ a: 'old\n' })
  const { messageId } = await turn(edit('a', 'old', 'new'), shell('echo made > made; chmod 600 made'))
  byHand('a', 'mine\n')
  const before = tree()
  await session.revert({ messageId, onConflict: 'overwrite' })
  await turn()
  await runtime.gc()

  const items = await session.trash()
  expect(items).toEqual(
    ['a', 'made'].map((path) => ({ id: expect.any(String), path, at: expect.any(Number), why: 'undo' })),
  )
  expect(await session.restoreFromTrash(items[0].id)).toMatchObject({ path: 'a', replaced: true })
  expect(await session.restoreFromTrash(items[1].id)).toMatchObject({ path: 'made', replaced: false })
  expect(tree()).toEqual(before)

  const [latest] = await session.trash()
  expect(latest).toMatchObject({ path: 'a', why: 'restore' })
  await session.restoreFromTrash(latest.id, { to: 'deep/er/a' })
  expect([read('a'), read('deep/er/a')]).toEqual(['mine\n', 'old\n'])
})

test('a hand edit that a redo overwrites is in the trash', async () => {
  const { session, turn, read, byHand } = await startProject({ a: 'old\n' })
  const { messageId } = await turn(edit('a', 'old', 'new'))
  await session.revert({ messageId })
  byHand('a', 'mine\n')
  await session.unrevert({ onConflict: 'overwrite' })
  const [latest] = await session.trash()
  await session.restoreFromTrash(latest.id)
  expect([latest.why, read('a')]).toEqual(['redo', 'mine\n'])
})

test('a branch that an undo deleted can be brought back, after the user has pruned its commits', async () => {
  const { runtime, session, turn, sh } = await startProject({ a: '1' })
  sh(COMMITTED)
  const { messageId } = await turn(
    shell('git checkout -qb work; echo 2 > a; git commit -qam work; git checkout -q main'),
  )
  const commit = sh('git rev-parse work')
  await session.revert({ messageId })
  await turn()
  sh('git reflog expire --expire=now --all; git gc -q --prune=now')
  await runtime.gc()
  await session.restoreFromTrash((await session.trash()).find(({ path }) => path === '.git').id)
  expect([sh('git rev-parse work'), sh('git show work:a')]).toEqual([commit, '2\n'])
})

test('a bad id or place is refused, and changes nothing', async () => {
  const { session, turn, tree } = await startProject({ 'folder/x': '' })
  await session.revert({ messageId: (await turn(write('a', '1'))).messageId })
  const [before, [{ id }]] = [tree(), await session.trash()]
  for (const bad of ['nope', `${id}9`, '../x.0', undefined]) {
    await expect(session.restoreFromTrash(bad)).rejects.toMatchObject({ code: 'trash-not-found' })
  }
  for (const to of ['../out', '/tmp/belay-nowhere', '.git/config', 'folder', '.', '', 7]) {
    await expect(session.restoreFromTrash(id, { to })).rejects.toMatchObject({ code: 'invalid-path' })
  }
  expect([tree(), (await session.trash()).length]).toEqual([before, 1])
})

test('the trash is emptied by a purge, after 30 days, and with its session', async () => {
  const { runtime, session, turn, dataDir, byHand } = await startProject()
  const batches = () =>
    readdirSync(join(dataDir, 'snapshots'), { recursive: true }).filter((path) => /trash\/\w+\/./.test(path))
  const trashOne = async (text) => {
    const { messageId } = await turn(look('a'), write('a', '1'))
    byHand('a', text)
    await session.revert({ messageId, onConflict: 'overwrite' })
  }

  await trashOne('purged')
  expect([await session.purgeTrash(), await session.trash()]).toEqual([{ purged: 1 }, []])
  // A purge does not take away the redo.
  expect((await session.unrevert()).report.restored).toEqual(['a'])

  await trashOne('expired')
  const file = join(dataDir, 'snapshots', batches().sort().at(-1))
  const age = (days) =>
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file)), at: Date.now() - days * 86_400_000 }))
  age(29.9)
  await runtime.gc()
  expect(await session.trash()).toHaveLength(1)
  age(30.1)
  await runtime.gc()
  expect([await session.trash(), batches()]).toEqual([[], []])

  await trashOne('deleted')
  expect(batches()).toHaveLength(1)
  await runtime.deleteSession(session.id)
  expect(batches()).toEqual([])
})

test('an agent that is assembled by hand has a trash too', async () => {
  const [worktree, sessionId, store] = [scratchDir(), 's', new MemoryStore()]
  const sessionRevert = new SessionRevertService({
    sessionId,
    worktree,
    fileSystem: new LocalFileSystemRuntime({ root: scratchDir() }),
  })
  const run = agentWith(obey, { tools: workspaceTools(), ports: { store, sessionRevert } }).run(
    JSON.stringify([[write('a', '1')]]),
  )
  await run.result
  const { revertRuntime } = sessionRevert
  await revertRuntime.revert({ sessionId, messageId: run.messageId }, store)
  const [{ id }] = await revertRuntime.trash({ sessionId })
  await revertRuntime.restoreFromTrash({ sessionId, id, to: 'b' }, store)
  expect(readdirSync(worktree)).toEqual(['b'])
  await expect(revertRuntime.abandon({ sessionId }, store)).rejects.toMatchObject({ code: 'nothing-to-abandon' })
})

test('a hand edit that a later turn replaced is in the trash once both turns are undone', async () => {
  const { runtime, session, turn, read, byHand } = await startProject({ a: 'old\n' })
  const { messageId } = await turn(write('a', 'first\n'))
  byHand('a', 'mine\n')
  await turn(look('a'), write('a', 'second\n'))
  await session.revert({ messageId, onConflict: 'overwrite' })
  await turn()
  await runtime.gc()

  const versions = []
  for (const { id } of await session.trash()) {
    await session.restoreFromTrash(id)
    versions.push(read('a'))
  }
  expect(versions).toEqual(['second\n', 'mine\n'])
})

test('a hand edit of a file that the agent made and then deleted is in the trash, although no file changes', async () => {
  const { session, turn, read, byHand } = await startProject()
  const { messageId } = await turn(write('a', 'first\n'))
  byHand('a', 'mine\n')
  await turn(shell('rm a'))
  await session.revert({ messageId })
  await turn()
  await session.restoreFromTrash((await session.trash())[0].id)
  expect(read('a')).toBe('mine\n')
})

test('a roll-back that has to leave a file names it, and keeps its earlier content in the trash', async () => {
  let afterApply: (() => void) | undefined
  class Failing extends LocalFileSystemRuntime {
    async runUndo(target, operation, ...args) {
      const result = await super.runUndo(target, operation, ...args)
      if (operation === 'applyFiles') afterApply?.()
      return result
    }
  }
  const fileSystem = new Failing({ root: scratchDir() })
  onTestFinished(() => fileSystem.close())
  const { session, turn, read, byHand } = await startProject({ a: 'old\n' }, { fileSystem })
  const { messageId } = await turn(shell('echo agent > a; echo made > b'))
  byHand('a', 'precious\n')
  afterApply = () => {
    afterApply = undefined
    byHand('a', 'later\n')
    throw new Error('The disk is full.')
  }

  await expect(session.revert({ messageId, onConflict: 'overwrite' })).rejects.toThrow(
    /^The disk is full\. All is as it was but for a, which someone changed meanwhile\./,
  )
  expect([read('a'), read('b')]).toEqual(['later\n', 'made\n'])
  const { id } = (await session.trash()).find(({ path }) => path === 'a')
  await session.restoreFromTrash(id)
  expect(read('a')).toBe('precious\n')
})
