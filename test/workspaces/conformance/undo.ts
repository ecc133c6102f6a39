import { expect, test } from 'vitest'
import { agentTool } from '../../../src/exports/core.ts'
import { RevertConflictError } from '../../../src/exports/session.ts'
import { LONG_GRACE_MS } from '../../processes/patience.ts'
import { KINDS } from '../../processes/tree.ts'
import { agentWith } from '../../support/runs.ts'
import { COMMITTED, edit, obey, shell, write } from '../../undo/support.ts'
import { descendants } from '../rig/descendants.ts'
import { endOf } from '../rig/project.ts'
import { waitFor } from './commands.ts'

const LINES = 'one\ntwo\nthree\nfour\nfive\n'
const GIT_STATE = 'git status; git for-each-ref; git diff; git diff --cached; git fsck --no-dangling'

/** What depends on the way of recording. */
export function recordedUndo(open, way) {
  test('a turn has a diff, a preview that changes nothing, an exact undo and an exact redo', async () => {
    const { session, turn, tree } = await open({ a: LINES, 'src/gone': 'gone\n', binary: Buffer.of(0, 255) }, way)
    const before = tree()
    const { messageId, messages } = await turn(
      ...[edit('a', 'two', '2'), write('d/é b', 'new\n')],
      shell('rm -r src; chmod 700 a; ln -s a link; printf x >> binary'),
    )
    const [after, diffs] = [tree(), await session.diff(messageId)]
    expect(diffs).toMatchObject([
      { file: 'a', status: 'modified', additions: 1, deletions: 1, patch: expect.stringContaining('-two\n+2\n') },
      { file: 'binary', status: 'modified' },
      { file: 'd/é b', status: 'added' },
      { file: 'link', status: 'added' },
      { file: 'src/gone', status: 'deleted' },
    ])
    expect([messages[0].summary.diffs, await session.diff()]).toEqual([diffs, diffs])

    const preview = await session.previewRevert({ messageId })
    expect(preview).toMatchObject({ complete: true, restored: expect.arrayContaining(diffs.map(({ file }) => file)) })
    expect(tree()).toEqual(after)
    await session.revert({ messageId, expect: preview.token })
    expect(tree()).toEqual(before)
    await session.unrevert()
    expect(tree()).toEqual(after)
    await session.revert({ messageId, keep: ['a'] })
    expect(tree()).toEqual({ ...before, a: after.a })
  })

  test('an ignored file comes back, and its content is in no diff, event or request', async () => {
    const files = { '.gitignore': '.env\n', '.env': 'MODE=a\nTOKEN=s3cret\n' }
    const { runtime, session, turn, tree, sent } = await open(files, way)
    const [before, seen] = [tree(), []]
    runtime.events.subscribeAllCallback((event) => seen.push(event))
    const { messageId, messages } = await turn(edit('.env', 'MODE=a', 'MODE=b'), shell('mv .env copy; echo open > b'))
    const diffs = await session.diff(messageId)
    expect(diffs.map((diff) => [diff.file, diff.private])).toEqual([
      ['.env', true],
      ['b', undefined],
      ['copy', true],
    ])
    seen.push(messages, diffs, await session.revert({ messageId }), sent())
    expect([JSON.stringify(seen).includes('s3cret'), tree()]).toEqual([false, before])
  })

  test('after git reset --hard, the commits and the uncommitted work come back', async () => {
    const { session, turn, sh } = await open({ a: 'a\n', b: 'b\n' }, way)
    sh(`${COMMITTED}; echo 2 >> a; git commit -qam second; echo staged >> b; git add b; echo unsaved >> a`)
    const before = sh(GIT_STATE)
    const { messageId, statuses } = await turn(shell('git reset -q --hard HEAD~1 && git checkout -qb other'))
    const after = sh(GIT_STATE)
    const { report } = await session.revert({ messageId })
    expect([statuses, sh(GIT_STATE), report.complete]).toEqual([['succeeded'], before, true])
    await session.unrevert()
    expect(sh(GIT_STATE)).toBe(after)
  })

  test('parallel calls run at once, and are undone', async () => {
    const { session, turn, tree } = await open({}, way)
    const meet = (own, other) => shell(`touch ${own}; ${waitFor(other)}`, { parallel: true })
    const { messageId, statuses } = await turn([meet('a', 'b'), meet('b', 'c'), meet('c', 'a')])
    expect([statuses, Object.keys(tree())]).toEqual([Array(3).fill('succeeded'), ['a', 'b', 'c']])
    await session.revert({ messageId })
    expect(tree()).toEqual({})
  })

  test('a sub-agent works in the same workspace, is stopped with its caller, and is undone', async () => {
    const tools = (own) => [agentTool(agentWith(obey, { tools: own, graceMs: LONG_GRACE_MS }), { description: '' })]
    const { session, start, tree, read } = await open(
      { a: 'old\n' },
      { ...way, tools, agent: { graceMs: LONG_GRACE_MS } },
    )
    const [before, one] = [tree(), descendants([KINDS.plain])]
    const steps = [[write('b', 'x')], [shell(`echo new > a\n${one.script}`)]]
    const run = await start({ name: 'agent', args: { prompt: JSON.stringify(steps) } })
    await one.started()
    run.stop('force')
    const { messageId, statuses } = await endOf(run)
    expect([statuses, one.count(), read('a'), read('b')]).toEqual([['aborted'], 0, 'new\n', 'x'])
    await session.revert({ messageId })
    expect(tree()).toEqual(before)
  })
}

export function undoChoices(open) {
  test('an undo merges around a hand edit, and refuses a preview that is older than it', async () => {
    const { session, turn, byHand, read } = await open({ a: LINES })
    const { messageId } = await turn(edit('a', 'one', '1'), shell('sed -i s/five/5/ a'))
    const { token } = await session.previewRevert({ messageId })
    byHand('a', read('a').replace('three', 'mine'))
    await expect(session.revert({ messageId, expect: token })).rejects.toMatchObject({ code: 'preview-stale' })
    const { report } = await session.revert({ messageId })
    expect([report.merged, read('a')]).toEqual([['a'], LINES.replace('three', 'mine')])
  })

  test('a conflict changes nothing, and what an undo overwrites is in the trash', async () => {
    const { session, turn, tree, byHand, read } = await open({ a: LINES })
    const { messageId } = await turn([edit('a', 'two', '2'), write('b', 'x')])
    const mine = LINES.replace('two', 'mine')
    byHand('a', mine)
    const before = tree()
    const error = await session.revert({ messageId }).catch((error) => error)
    expect([error instanceof RevertConflictError, error.files, tree()]).toEqual([true, ['a'], before])

    await session.revert({ messageId, onConflict: 'overwrite' })
    expect([Object.keys(tree()), read('a')]).toEqual([['a'], LINES])
    const { id } = (await session.trash()).find(({ path }) => path === 'a')
    await session.restoreFromTrash(id, { to: 'recovered' })
    expect(read('recovered')).toBe(mine)
    await session.purgeTrash()
    expect(await session.trash()).toEqual([])
  })

  test('a fork can undo what its deleted original did, whose commands end with it', async () => {
    const { runtime, session, turn, tree, read } = await open({ a: 'old\n' })
    const [before, one] = [tree(), descendants([KINDS.plain])]
    const { messageId } = await turn(shell('echo new > a'), shell(one.script, { background: true }))
    await one.started()
    const fork = await session.fork()
    await runtime.deleteSession(session.id)
    expect([one.count(), read('a')]).toEqual([0, 'new\n'])
    await runtime.gc()
    expect((await endOf(await fork.prompt(JSON.stringify([[write('b', 'x')]])))).statuses).toEqual(['succeeded'])
    await fork.revert({ messageId })
    expect(tree()).toEqual(before)
  })
}
