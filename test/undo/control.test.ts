import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { undoHeadline, undoRows } from '../../src/messages/index.ts'
import { edit, look, shell, startProject, write } from './support.ts'

const LINES = Array.from({ length: 20 }, (_, n) => `line ${n + 1}\n`).join('')
const filesOf = (diffs) => diffs.map(({ file }) => file)

describe('chosen paths', () => {
  test('go back alone and add up; the conversation stays, and the model is told', async () => {
    const { session, turn, tree, worktree, notice } = await startProject({ a: '0' })
    const first = await turn(write('a', '1'), write('d/b', '1'), write('d/c', '1'))
    await turn(write('a', '2'))
    expect((await session.revert({ paths: ['a'] })).revert.only).toBe('files')
    expect(tree().a).toMatch(/ 1$/)
    const { report } = await session.revert({ paths: [join(worktree, 'd/b')] })
    expect([report.deleted, report.stays.map(({ path }) => path), Object.keys(tree())]).toEqual([
      ['d/b'],
      ['a', 'd/c'],
      ['a', 'd', 'd/c'],
    ])
    await session.revert({ paths: ['./d/c'] })
    expect(Object.keys(tree())).toEqual(['a'])

    expect(await notice()).toMatch(/reverted: "a", "d\/b", "d\/c"\.[\s\S]*still have your changes: "a"/)
    expect(filesOf(await session.diff(first.messageId))).toEqual(['a'])
    await session.revert({ messageId: first.messageId })
    expect(tree().a).toMatch(/ 0$/)
  })

  test('that are kept stay, are named, and can be taken back after the next prompt', async () => {
    const { session, turn, tree, notice } = await startProject()
    const first = await turn()
    const { messageId } = await turn(shell('mkdir d; touch a d/b'))
    const { report } = await session.revert({ messageId, keep: ['d'], strict: true })
    expect([undoHeadline(report, 'done'), report.stays]).toMatchObject([
      'Partly undone',
      [{ path: 'd/b', reason: 'kept' }],
    ])
    expect(await notice()).toMatch(/no longer in this conversation[\s\S]*"d\/b"/)
    await session.revert({ messageId: first.messageId })
    expect(tree()).toEqual({})
  })

  test('that are kept stay when the boundary moves, until they are named or the undo is repeated or redone', async () => {
    const { session, turn, tree } = await startProject()
    const first = await turn(write('a', '1'), write('d/b', '1'))
    const second = await turn(write('a', '2'), write('d/c', '2'), write('e', '2'), write('f', '2'))
    await session.revert({ messageId: second.messageId, keep: ['d', 'e'], only: 'files' })
    await session.revert({ messageId: second.messageId, keep: ['f'] })
    const { report } = await session.revert({ messageId: first.messageId, strict: true })
    expect(report.stays).toMatchObject(['d/b', 'd/c', 'e'].map((path) => ({ path, reason: 'kept' })))
    await session.revert({ paths: ['e'] })
    expect(Object.keys(tree())).toEqual(['d', 'd/b', 'd/c'])
    await session.revert({ messageId: first.messageId })
    expect(tree()).toEqual({})

    await session.unrevert()
    await session.revert({ messageId: second.messageId, keep: ['e'] })
    await session.unrevert()
    await session.revert({ messageId: first.messageId })
    expect(tree()).toEqual({})
  })

  test('that went back stay back under a later boundary, and the model is told', async () => {
    const { session, turn, tree, notice } = await startProject()
    await turn(write('a', '1'))
    const second = await turn(write('b', '1'))
    const third = await turn(write('c', '1'))
    await session.revert({ messageId: second.messageId })
    expect((await session.revert({ paths: ['a'] })).revert.someFiles).toEqual({
      allFrom: { messageId: second.messageId },
    })
    const { report, revert } = await session.revert({ messageId: third.messageId })
    expect([report.reapplied, revert, Object.keys(tree())]).toEqual([['b'], { messageId: third.messageId }, ['b']])
    expect(await notice()).toMatch(/reverted: "a"\./)
  })

  test("leave git's state at each further undo, until it is asked for", async () => {
    const { session, turn, tree } = await startProject()
    const first = await turn(write('a', '1'))
    const second = await turn(shell('git init -q'))
    await session.revert({ messageId: second.messageId, git: false })
    const { messageId } = first
    expect((await session.previewRevert({ messageId })).stays).toMatchObject([{ path: '.git', reason: 'kept' }])
    expect((await session.revert({ messageId, git: true })).report.complete).toBe(true)
    expect(tree()).toEqual({})
  })

  test.each([{ keep: ['d'] }, { paths: ['a'] }, { only: 'conversation' }])(
    'a new folder that %j leaves is named once a person has emptied it',
    async (options) => {
      const { session, turn, sh } = await startProject()
      const { messageId } = await turn(write('a', '1'), write('d/e/b', '1'))
      const request = { messageId, ...options }
      const folders = async () => {
        const { stays } = await session.previewRevert(request)
        return stays.map(({ path }) => path).filter((path) => path === 'd' || path === 'd/e')
      }
      const { token } = await session.previewRevert(request)
      expect(await folders()).toEqual([])
      sh('rm d/e/b')
      expect(await folders()).toEqual(['d/e'])
      await expect(session.revert({ ...request, expect: token })).rejects.toMatchObject({ code: 'preview-stale' })
      sh('rmdir d/e')
      expect(await folders()).toEqual(['d'])
      sh('rmdir d')
      expect(await folders()).toEqual([])
    },
  )

  test.each([
    [{ paths: ['nope'] }, 'invalid-path'],
    [{ paths: ['a', '../a'] }, 'invalid-path'],
    [{ paths: [] }, 'invalid-path'],
    [{ paths: 'a' }, 'invalid-path'],
    [{ keep: ['A'] }, 'invalid-path'],
    [{ keep: [''] }, 'invalid-path'],
    [{ paths: ['a'], only: 'conversation' }, 'invalid-input'],
    [{ git: 'no' }, 'invalid-input'],
    [{ expect: 'nonsense' }, 'preview-stale'],
    [{ expect: '' }, 'preview-stale'],
  ])('%j is refused with %s, and changes nothing', async (options, code) => {
    const { session, turn, read } = await startProject()
    const { messageId } = await turn(write('a', '1'))
    await expect(session.revert({ messageId, ...options })).rejects.toMatchObject({ code })
    expect([read('a'), (await session.info()).revert]).toEqual(['1', undefined])
  })
})

describe("a preview's token", () => {
  test('lets the person choose what to do about a conflict, but not overwrite an edit that they have not seen', async () => {
    const { session, turn, read, byHand } = await startProject({ a: 'old', b: 'old' })
    const { messageId } = await turn(write('a', 'new'), write('b', 'new'))
    byHand('a', 'mine')
    const shown = await session.previewRevert({ messageId })
    byHand('b', 'mine too')
    await expect(session.revert({ messageId, onConflict: 'overwrite', expect: shown.token })).rejects.toMatchObject({
      code: 'preview-stale',
    })
    expect([read('a'), read('b')]).toEqual(['mine', 'mine too'])

    const again = await session.previewRevert({ messageId })
    byHand('unrelated', '')
    const { report } = await session.revert({ messageId, onConflict: 'overwrite', expect: again.token })
    expect([report.conflicts, read('b')]).toEqual([['a', 'b'], 'old'])
  })

  test('is of one request, and of the conversation as it was', async () => {
    const { session, turn } = await startProject()
    const { messageId } = await turn(write('a', '1'))
    const { token } = await session.previewRevert({ messageId })
    const stale = { code: 'preview-stale' }
    await expect(session.revert({ messageId, only: 'files', expect: token })).rejects.toMatchObject(stale)
    await turn()
    await expect(session.revert({ messageId, expect: token })).rejects.toMatchObject(stale)
    await session.revert({ messageId })
    await expect(session.unrevert({ expect: token })).rejects.toMatchObject(stale)
    const redo = await session.previewRevert()
    expect((await session.unrevert({ expect: redo.token })).report).toEqual(redo)
  })
})

describe('merging', () => {
  test("keeps a person's edit on the very next line", async () => {
    const { session, turn, read, byHand } = await startProject({ a: LINES })
    const { messageId } = await turn(edit('a', 'line 1\n', 'agent\n'))
    byHand('a', read('a').replace('line 2\n', 'mine\n'))
    expect((await session.revert({ messageId })).report.merged).toEqual(['a'])
    expect(read('a')).toBe(LINES.replace('line 2\n', 'mine\n'))
  })

  test.each([
    ['after the last call', 2, { line: 1, current: 'mine\n', replacement: 'old\n' }],
    ['between the calls', 1, { line: 1, current: 'v2\n', replacement: 'old\n' }],
  ])('a conflict with an edit %s shows what is on disk and what will be', async (_, editedAfter, hunk) => {
    const { session, turn, read, byHand } = await startProject({ a: 'old\nsame\n' })
    const turns = []
    for (const n of [1, 2]) {
      turns.push(await turn(look('a'), write('a', `v${n}\nsame\n`)))
      if (n === editedAfter) byHand('a', 'mine\nsame\n')
    }
    const { report } = await session.revert({ messageId: turns[0].messageId, onConflict: 'overwrite' })
    expect([report.conflictDetails[0].hunks, read('a')]).toEqual([[hunk], 'old\nsame\n'])
  })

  test('overwrites only the hunks in conflict, which the preview shows', async () => {
    const { session, turn, read, byHand } = await startProject({ a: LINES })
    const { messageId } = await turn(edit('a', 'line 3\n', 'agent\n'), edit('a', 'line 9\n', 'agent too\n'))
    byHand('a', `top\n${read('a').replace('agent\n', 'ü\n').replace('line 16', 'mine')}`)
    const { conflictDetails } = await session.previewRevert({ messageId })
    expect(conflictDetails[0].hunks).toEqual([{ line: 4, current: 'ü\n', replacement: 'line 3\n' }])
    await session.revert({ messageId, onConflict: 'overwrite' })
    expect(read('a')).toBe(`top\n${LINES.replace('line 16', 'mine')}`)
  })
})

describe('files and conversation have separate boundaries', () => {
  test('so an undo of the conversation writes no file, and an undo of files brings no message back', async () => {
    const { session, turn, tree } = await startProject()
    const [first, second] = [await turn(write('a', '1')), await turn(write('b', '2'))]
    await session.revert({ messageId: second.messageId, only: 'files' })
    const both = await session.revert({ messageId: second.messageId, only: 'conversation' })
    expect([Object.keys(tree()), both.revert, both.report.complete]).toEqual([
      ['a'],
      { messageId: second.messageId },
      true,
    ])

    const { revert } = await session.revert({ messageId: first.messageId, only: 'files' })
    expect(revert).toEqual({ messageId: second.messageId, only: 'conversation', files: { messageId: first.messageId } })
    expect(await session.log()).toMatchObject([
      { number: 1, conversationUndone: false, files: [{ path: 'a', status: 'added', undone: true }] },
      { number: 2, conversationUndone: true, files: [{ path: 'b', undone: true }] },
    ])
    await session.unrevert()
    expect(Object.keys(tree())).toEqual(['a', 'b'])
  })

  test('a boundary that moves forward says which files get their changes again', async () => {
    const { session, turn } = await startProject()
    const [first, second] = [await turn(write('a', '1')), await turn(write('b', '2'))]
    await session.revert({ messageId: first.messageId, only: 'files' })
    const { report, summary } = await session.revert({ messageId: second.messageId })
    expect([undoRows(report), summary.files]).toEqual([[{ fate: 'reapplied', path: 'a' }], 1])
  })

  test('after a skipped conflict and another prompt, the turn shows the true state of each file', async () => {
    const { session, turn, byHand } = await startProject()
    const { messageId } = await turn(write('skipped', '1'), write('undone', '2'))
    byHand('skipped', 'mine')
    await session.revert({ messageId, only: 'files', onConflict: 'skip' })
    const { messages } = await turn()
    expect(filesOf(messages[0].summary.diffs)).toEqual(['skipped'])
    expect((await session.log())[0].files.map(({ undone }) => undone)).toEqual([false, true])
  })

  test.each(['its old id', 'the first message'])(
    "the first turn's files outlive its conversation, and are undone by %s",
    async (by) => {
      const { session, turn, tree, sent } = await startProject()
      const { messageId } = await turn(write('a', '1'))
      await session.revert({ messageId, only: 'conversation' })
      const { messages, status } = await turn(write('b', '2'))
      expect([status, sent()]).toEqual(['completed', expect.stringContaining('still have your changes')])
      await session.revert({ messageId: by === 'its old id' ? messageId : messages[0].id })
      expect(tree()).toEqual({})
    },
  )

  test('a redo that skips a file leaves it undone for good, and says so', async () => {
    const { session, turn, byHand, notice } = await startProject({ a: 'old' })
    const { messageId } = await turn(write('a', 'new'), shell('rm -f b; touch c'))
    await session.revert({ messageId })
    byHand('a', 'mine')
    const { report } = await session.unrevert({ onConflict: 'skip' })
    expect([undoHeadline(report, 'done'), report.stays[0].path]).toEqual(['Partly redone', 'a'])
    expect([filesOf(await session.diff(messageId)), await notice()]).toEqual([
      ['c'],
      expect.stringContaining('reverted: "a".'),
    ])
  })
})

test('a redo that deletes a file says so', async () => {
  const { session, turn } = await startProject({ a: '' })
  await session.revert({ messageId: (await turn(shell('rm a'))).messageId })
  expect(undoRows((await session.unrevert()).report)).toEqual([{ fate: 'deleted', path: 'a' }])
})

test('a fork and its original agree on what is undone', async () => {
  const { session, turn, tree } = await startProject()
  const { messageId } = await turn(write('a', '1'))
  const fork = await session.fork()
  const cousin = await fork.fork()
  const changedIn = (all) => Promise.all(all.map(async (one) => filesOf((await one.messages())[0].summary.diffs)))

  await cousin.revert({ messageId })
  expect([await changedIn([session, fork]), await session.diff()]).toEqual([[[], []], []])
  const { summary, report } = await session.revert({ messageId })
  expect([summary.files, report.restored]).toEqual([0, []])
  await session.unrevert()
  expect(tree()).toEqual({})

  await cousin.unrevert()
  expect(await changedIn([session, fork])).toEqual([['a'], ['a']])
  await session.revert({ messageId })
  expect(tree()).toEqual({})
})

test("a fork's model hears of its original's pending undo, and of the redo", async () => {
  const { session, turn } = await startProject()
  const { messageId, messages } = await turn(write('a', '1'))
  await session.revert({ messageId, only: 'files' })
  const fork = await session.fork({ messageId: messages.at(-1).id })
  const notice = async () => (await (await fork.prompt('[]')).result).messages.at(-3).parts[0].text
  expect(await notice()).toContain('reverted: "a"')
  await session.unrevert()
  expect(await notice()).toContain('redone your changes to these paths, which had been undone: "a"')
})

test('the model is told to read a file again that was skipped for a conflict', async () => {
  const { session, turn, byHand, notice } = await startProject()
  const { messageId } = await turn(write('a', '1'))
  byHand('a', 'mine')
  await session.revert({ messageId, onConflict: 'skip' })
  expect(await notice()).toMatch(/changed them since. Read them again: "a"/)
})
