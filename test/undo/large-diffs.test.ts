import { execFileSync } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { SessionRevertService } from '../../src/exports/session.ts'
import { LocalFileSystemRuntime, SnapshotService } from '../../src/exports/snapshot.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { callsIn, summaryOf } from '../../src/messages/index.ts'
import { MemoryStore } from '../../src/store/index.ts'
import { scriptedModel } from '../../src/testing/index.ts'
import { diffsWithin } from '../../src/undo/diffs.ts'
import { scratchDir } from '../support/scratch.ts'
import { edit, look, shell, startProject } from './support.ts'

const BOUND = 400_000
const sizeOf = (value) => JSON.stringify(value).length
const numbered = (count, word = 'line') => Array.from({ length: count }, (_, at) => `${word} ${at + 1}\n`).join('')
const LARGE = 'seq -f "line %.0f" 60000 > large; echo small > small'

/** A project whose `session.diff` events are gathered. */
async function watchedProject(files?, options?) {
  const project = await startProject(files, options)
  const events = []
  project.runtime.events.subscribeAllCallback(({ event }) => event.type === 'session.diff' && events.push(event))
  return { ...project, events }
}

function localFileSystem() {
  const fileSystem = new LocalFileSystemRuntime({ root: scratchDir() })
  onTestFinished(() => fileSystem.close())
  return fileSystem
}

test.each([
  ['a large new file', {}, LARGE, { files: 2, additions: 60001, deletions: 0 }],
  ['a large deletion', { large: numbered(60000) }, 'rm large', { files: 1, additions: 0, deletions: 60000 }],
  ['a large rewrite', { a: numbered(30000) }, 'sed -i s/line/row/ a', { files: 1, additions: 30000, deletions: 30000 }],
  ['one huge line', {}, "head -c 900000 /dev/zero | tr '\\0' x > a", { files: 1, additions: 1, deletions: 0 }],
  [
    'many medium files',
    {},
    'for n in $(seq 30); do seq 5000 > $n; done',
    { files: 30, additions: 150000, deletions: 0 },
  ],
  ['many small files', {}, 'for n in $(seq 300); do echo $n > $n; done', { files: 300, additions: 300, deletions: 0 }],
])(
  'what is stored of %s is bounded and has true totals, and the diff is still whole',
  async (_, files, command, total) => {
    const { session, turn, events, tree } = await watchedProject(files)
    const before = tree()
    const { messageId } = await turn(shell(command))
    const { summary } = (await session.messages())[0]
    expect(sizeOf(summary)).toBeLessThan(BOUND)
    expect(summary.diffs.length).toBe(Math.min(total.files, 200))
    expect(summary.total ?? summaryOf(summary.diffs)).toEqual(total)
    expect(events.at(-1)).toEqual({ type: 'session.diff', messageId, files: summary.diffs, total: summary.total })

    const whole = await session.diff(messageId)
    const lines = whole.flatMap(({ patch }) => patch.split('\n').slice(3)).filter((line) => /^[+-]/.test(line))
    expect([summaryOf(whole), lines.length]).toEqual([total, total.additions + total.deletions])
    expect(await session.diff()).toEqual(whole)
    for (const [at, diff] of summary.diffs.entries())
      expect(diff).toEqual(
        diff.omitted ? { ...whole[at], patch: expect.stringContaining('left out'), omitted: diff.omitted } : whole[at],
      )

    expect((await session.revert({ messageId })).summary).toEqual(total)
    expect(events.at(-1)).toMatchObject({ revert: true, files: summary.diffs })
    expect(tree()).toEqual(before)
  },
)

test('a diff can be read for some paths, or up to a length', async () => {
  const { session, turn } = await startProject()
  const { messageId } = await turn(shell(`${LARGE}; mkdir d; echo in > d/in; head -c 5000000 /dev/zero > zeros`))
  const [inner, large, small, zeros] = await session.diff(messageId)
  expect(zeros.patch).toContain('Binary files differ')
  for (const id of [messageId, undefined]) {
    expect(await session.diff(id, { paths: ['large'] })).toEqual([large])
    expect(await session.diff(id, { paths: ['./d/', 'small', 'none'] })).toEqual([inner, small])
    const omitted = { ...large, patch: expect.any(String), omitted: { length: expect.closeTo(large.patch.length, -3) } }
    expect(await session.diff(id, { maxLength: 1000 })).toEqual([inner, omitted, small, zeros])
  }
  for (const paths of ['large', ['/large'], ['']])
    await expect(session.diff(messageId, { paths })).rejects.toMatchObject({ code: 'invalid-path' })
  for (const maxLength of [-1, '1'])
    await expect(session.diff(messageId, { maxLength })).rejects.toMatchObject({ code: 'invalid-option' })
})

test('a summary stays bounded in a fork, and when an undo of some files has it made again', async () => {
  const { session, turn } = await startProject()
  const { messageId } = await turn(shell(LARGE))
  await session.revert({ messageId, paths: ['small'] })
  await turn()
  for (const one of [session, await session.fork()]) {
    expect((await one.messages())[0].summary.diffs).toMatchObject([{ file: 'large', omitted: {} }])
    expect((await one.diff(messageId))[0].patch).toContain('+line 60000\n')
  }
})

test('a huge summary that an earlier version stored is given whole, or within the length asked for', async () => {
  const store = new MemoryStore()
  const { session, turn } = await startProject({}, { store })
  const { messageId } = await turn(shell(LARGE))
  const [[prompt], diffs] = [await session.messages(), await session.diff(messageId)]
  await store.update(session.id, (record) => ({ record, messages: [{ ...prompt, summary: { diffs } }] }))
  expect(await session.diff(messageId)).toEqual(diffs)
  expect(await session.diff(messageId, { maxLength: 1000 })).toMatchObject([{ omitted: {} }, diffs[1]])
  expect((await session.revert({ messageId })).report.deleted).toEqual(['large', 'small'])
})

test('a file system that has only the released operations gets bounded summaries too', async () => {
  const local = localFileSystem()
  const fileSystem = {
    snapshotState: (options) => local.snapshotState(options),
    run: local.run.bind(local),
    gc: () => local.gc(),
  }
  const { session, turn } = await startProject({}, { fileSystem })
  const { messageId } = await turn(shell(LARGE))
  expect((await session.messages())[0].summary.diffs).toMatchObject([{ omitted: {} }, { file: 'small' }])
  expect((await session.diff(messageId))[0].patch).toContain('+line 60000\n')
})

test('undo that is assembled by hand stores a bounded summary, and its service gives the whole diff', async () => {
  const [worktree, store, sessionId] = [scratchDir(), new MemoryStore(), 's']
  const sessionRevert = new SessionRevertService({ sessionId, fileSystem: localFileSystem(), worktree })
  const model = scriptedModel([{ calls: [shell(LARGE)] }, 'Done'])
  const run = new Agent({ model, tools: workspaceTools(), ports: { store, sessionRevert } }).run('Go', { worktree })
  await run.result
  expect(sizeOf(await store.messages(sessionId))).toBeLessThan(BOUND)
  const [large] = await sessionRevert.summaryService.diff({ sessionId, store, messageId: run.messageId })
  expect(large.patch).toContain('+line 60000\n')
})

test('changes that go to the file system in batches add up to the same diffs', async () => {
  const fileSystem = localFileSystem()
  const worktree = scratchDir({ a: 'a\n', b: 'b\nb\n' })
  const tracker = new SnapshotService(fileSystem).tracker(fileSystem.snapshotState({ worktree }))
  const baseline = await tracker.baseline()
  execFileSync('rm', ['a', 'b'], { cwd: worktree })
  const [a, b] = (await tracker.changesSince([baseline])).changes.map(({ before }) => before)
  const paths = Array.from({ length: 1100 }, (_, at) => String(at))
  // With one more change in front, the end of a batch falls between the two changes of a path.
  const patches = [
    [{ path: '!', after: a }, ...paths.map((path) => ({ path, after: a }))],
    paths.map((path) => ({ path, before: a, after: b })),
  ]
  expect(await diffsWithin(patches, tracker, { files: 1050 })).toEqual({
    diffs: (await tracker.diffChanges(patches)).slice(0, 1050),
    total: { files: 1101, additions: 2201, deletions: 0 },
  })
})

test("a small edit with a huge diff leaves that out of its result, and the turn's diff has it", async () => {
  const { session, turn } = await startProject({ a: numbered(30000) })
  const replacing = edit('a', 'line', 'row')
  const { messageId, messages } = await turn(look('a'), { ...replacing, args: { ...replacing.args, replaceAll: true } })
  expect(callsIn(messages)[1]).toMatchObject({ status: 'succeeded', details: { path: 'a', omitted: {} } })
  expect(sizeOf(messages)).toBeLessThan(BOUND)
  expect((await session.diff(messageId))[0].patch).toContain('+row 30000\n')
})

test('a preview with many large conflicts shows the lines of the first, and says how to see the others', async () => {
  const names = Array.from({ length: 60 }, (_, at) => `f${at + 10}`)
  const { session, turn, byHand } = await startProject(
    Object.fromEntries(names.map((name) => [name, 'a'.repeat(5000)])),
  )
  const { messageId } = await turn(shell('for name in f*; do echo agent > $name; done'))
  for (const name of names) byHand(name, 'b'.repeat(5000))
  const preview = await session.previewRevert({ messageId })
  expect([preview.conflicts, sizeOf(preview) < BOUND]).toEqual([names, true])
  expect(preview.conflictDetails.at(-1).message).toContain('A preview of this path alone shows them.')
  expect((await session.previewRevert({ messageId, paths: ['f69'] })).conflictDetails[0].hunks).toHaveLength(1)
})

test("a turn's end counts what is uncovered past the first 200 paths, and the log lists it all", async () => {
  const { session, turn } = await startProject({}, { recording: 'compare' })
  const { uncovered } = await turn(shell('mkfifo $(seq 250)'))
  expect([uncovered.length, uncovered.at(-1).message]).toEqual([201, 'Changes to 50 more paths cannot be undone.'])
  expect((await session.log())[0].uncovered).toHaveLength(250)
})
