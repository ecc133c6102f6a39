import { execSync } from 'node:child_process'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { agentTool, applyEvent } from '../../src/exports/core.ts'
import { BusyError, RevertConflictError, SessionSummaryService } from '../../src/exports/session.ts'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { COMPARED } from '../support/recording.ts'
import { agentWith, callsOf, never, tool, until } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { linesOf, startSession } from '../support/sessions.ts'
import { edit, obey, shell, startProject, treeOf, write } from './support.ts'

const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\n'
const patchesOf = (messages) => messages.flatMap(({ parts }) => parts.filter(({ type }) => type === 'patch'))
const filesOf = (diffs) => diffs.map(({ file }) => file)

describe('revert and unrevert', () => {
  test('a title goes with the prompt that it was taken from, and one that a person gave stays', async () => {
    const { session } = await startSession(agentWith(() => 'ok'))
    const say = async (text) => {
      const run = await session.prompt(text)
      await run.result
      return { messageId: run.messageId }
    }
    const title = async () => (await session.info()).title
    await session.revert(await say('My key is 123.'))
    const first = await say('Hello.')
    expect(await title()).toBe('Hello.')
    await session.revert(await say('Hello.'))
    await say('Later.')
    expect(await title()).toBe('Hello.')
    await session.revert(first)
    await session.update({ title: 'Mine' })
    await say('Again.')
    expect(await title()).toBe('Mine')
  })

  test('take a turn back and bring it back, and the next prompt makes it final', async () => {
    const { session, turn, tree } = await startProject({ a: LINES })
    await turn(write('kept', 'x'))
    const before = tree()
    const { messageId, messages } = await turn(edit('a', 'two', '2'), shell('mkdir -p d/e; mv kept d; chmod 600 a'))
    const after = tree()

    const info = await session.revert({ messageId: messages.at(-1).id })
    expect([tree(), info.revert, info.summary.files]).toEqual([before, { messageId }, 3])
    expect(await session.messages()).toEqual(messages)
    expect([(await session.unrevert()).revert, tree()]).toEqual([undefined, after])

    await session.revert({ messageId })
    expect((await turn()).messages.map(({ id }) => id)).not.toContain(messageId)
    await session.unrevert()
    expect(tree()).toEqual(before)
  })

  test('from a part, earlier calls of the step stay, in the files and in the history', async () => {
    const { session, turn, tree } = await startProject()
    const { messageId, messages } = await turn([write('a', '1'), write('b', '2')], write('c', '3'))
    await session.revert({ messageId: messages[1].id, partId: callsOf(messages)[1].id })
    expect(Object.keys(tree())).toEqual(['a'])
    const next = await turn()
    expect([callsOf(next.messages).length, filesOf(await session.diff(messageId))]).toEqual([1, ['a']])
    await session.revert({ messageId })
    expect(tree()).toEqual({})
  })

  test('calls that overlap share a patch and are undone together, unless they declare their paths', async () => {
    const put = tool('put', async ({ path }, { worktree }) => writeFileSync(join(worktree, await sleep(5, path)), ''), {
      writes: ({ path }) => [path],
    })
    const { session, turn, tree } = await startProject({}, { tools: [put] })
    const puts = ['c', 'd'].map((path) => ({ name: 'put', args: { path } }))
    const { messageId, messages } = await turn(
      ['a', 'b'].map((name) => shell(`touch ${name}`, { parallel: true })),
      puts,
    )
    const calls = callsOf(messages)
    await session.revert({ messageId, partId: calls[3].id })
    expect(Object.keys(tree())).toEqual(['a', 'b', 'c'])
    const { revert } = await session.revert({ messageId, partId: calls[1].id })
    expect([tree(), revert.partId]).toEqual([{}, calls[0].id])
  })

  test('the preview says which files go back to not existing, by the first change to each that is still in effect', async () => {
    const { session, turn } = await startProject({ old: '' })
    const one = await turn(shell('touch new; rm old'))
    const two = await turn(shell('rm new; echo again > old'))
    const three = await turn(write('taken back', ''))
    await session.revert({ messageId: three.messageId, only: 'files' })
    await turn(write('new', 'again'))
    const deletedFrom = async (messageId) => (await session.previewRevert({ messageId })).deleted
    const targets = [one.messageId, two.messageId, two.messages.at(-1).id]
    expect(await Promise.all(targets.map(deletedFrom))).toEqual([['new'], ['old'], ['old']])
    expect(await deletedFrom(three.messageId)).not.toContain('taken back')
  })

  test('a busy session, an unknown message and an unknown part are refused', async () => {
    const { session, start } = await startProject()
    const run = await start(shell('sleep 60'))
    await expect(session.revert({ messageId: run.messageId })).rejects.toBeInstanceOf(BusyError)
    await session.stop('force')
    await expect(session.revert({ messageId: 'nope' })).rejects.toMatchObject({ code: 'message-not-found' })
    await expect(session.revert({ messageId: run.messageId, partId: 'nope' })).rejects.toMatchObject({
      code: 'part-not-found',
    })
  })

  test('files only: the messages stay, the model is told, and the patches are not taken back twice', async () => {
    const { session, turn, tree, byHand } = await startProject()
    const { messageId } = await turn(write('a', '1'))
    await session.revert({ messageId, only: 'files' })
    expect(linesOf((await turn()).messages).join()).toMatch(/assistant: done.*undone.*"a"/)
    byHand('a', '1')
    await session.revert({ messageId })
    expect(Object.keys(tree())).toEqual(['a'])
  })

  test('conversation only: the files stay, and their patches go to the last kept turn', async () => {
    const { session, turn, tree } = await startProject()
    const [first, second] = [await turn(write('a', '1')), await turn(write('b', '2'))]
    await session.revert({ messageId: second.messageId, only: 'conversation' })
    expect([callsOf((await turn()).messages).length, Object.keys(tree())]).toEqual([1, ['a', 'b']])
    expect(filesOf(await session.diff(first.messageId))).toEqual(['a', 'b'])
    await session.revert({ messageId: first.messageId })
    expect(tree()).toEqual({})
  })

  test('without a worktree, it is the conversation that is undone, and followers see that', async () => {
    const { session } = await startSession(agentWith(() => 'hi'))
    const events = session.events()
    const { messageId, result } = await session.prompt('first')
    await result
    await session.revert({ messageId })
    const second = await session.prompt('second')
    let messages = []
    for await (const event of events) {
      messages = applyEvent(messages, event)
      if (event.type === 'finish' && event.runId === second.id) break
    }
    expect(linesOf(messages)).toEqual(['user: second', 'assistant: hi'])
  })

  test('without a worktree, nobody is led to think that what tools did to files is undone', async () => {
    const { session } = await startSession(
      agentWith([{ calls: [{ name: 'write' }] }, 'done'], { tools: [tool('write', () => 'ok')] }),
    )
    const { messageId, result } = await session.prompt('write')
    await result
    const { uncovered } = await session.previewRevert({ messageId })
    expect(uncovered).toEqual([
      { reason: 'outside-worktree', message: expect.stringContaining('has no worktree') },
      { reason: 'no-undo', message: expect.stringContaining('The call write') },
    ])
    await expect(session.revert({ messageId, only: 'files' })).rejects.toMatchObject({ code: 'not-bound' })
    await expect(session.revert(messageId)).rejects.toThrow('revert({ messageId')
    expect((await session.info()).revert).toBeUndefined()
  })

  test('reaches across a compaction, and works in a fork whose original is deleted', async () => {
    const { runtime, session, turn, tree } = await startProject(
      { a: 'old' },
      { agent: { model: agentWith((request) => (request.tools ? obey(request) : 'gist')).options.model } },
    )
    const before = tree()
    const { messageId } = await turn(shell('echo new > a'))
    await session.compact()
    const fork = await session.fork()
    await runtime.deleteSession(session.id)
    await runtime.gc()
    await fork.revert({ messageId })
    expect(tree()).toEqual(before)
  })
})

describe("other people's work", () => {
  test('hand edits between and after the calls survive, through unrevert too', async () => {
    const { session, turn, read, byHand } = await startProject({ a: LINES })
    const { messageId } = await turn(edit('a', 'one', '1'))
    byHand('a', read('a').replace('four', 'FOUR'))
    await turn(shell('sed -i s/seven/7/ a'))
    byHand('mine', 'x')
    expect(await session.previewRevert({ messageId })).toMatchObject({
      restored: [],
      deleted: [],
      merged: ['a'],
      conflicts: [],
      uncovered: [],
    })
    await session.revert({ messageId })
    expect([read('a'), read('mine')]).toEqual([LINES.replace('four', 'FOUR'), 'x'])
    byHand('a', read('a').replace('FOUR', 'IV'))
    await session.unrevert()
    expect(read('a')).toBe('1\ntwo\nthree\nIV\nfive\nsix\n7\n')
  })

  test('a conflict changes nothing, until it is skipped or overwritten; what was overwritten comes back', async () => {
    const { session, turn, tree, read, byHand } = await startProject({ a: LINES })
    const { messageId } = await turn([edit('a', 'two', '2'), write('b', 'x')])
    byHand('a', read('a').replace('2', 'mine'))
    const before = tree()
    const error = await session.revert({ messageId }).catch((error) => error)
    expect([error instanceof RevertConflictError, error.files, tree(), (await session.info()).revert]).toEqual([
      true,
      ['a'],
      before,
      undefined,
    ])
    await session.revert({ messageId, onConflict: 'skip' })
    expect(tree()).toEqual({ a: before.a })
    await session.revert({ messageId, onConflict: 'overwrite' })
    expect(read('a')).toBe(LINES)
    await session.unrevert()
    expect(tree()).toEqual(before)
  })

  test.each([0, 1])('a hand edit that a move of the boundary to turn %d overwrites comes back too', async (to) => {
    const { session, turn, read, byHand } = await startProject({ a: LINES })
    const turns = [await turn(edit('a', 'two', '2')), await turn(edit('a', '2', 'II'))]
    await session.revert({ messageId: turns[1 - to].messageId })
    byHand('a', 'all mine')
    await session.revert({ messageId: turns[to].messageId, onConflict: 'overwrite' })
    expect(read('a')).toContain('three')
    await session.unrevert()
    expect(read('a')).toBe('all mine')
  })

  test('a skipped file is not counted, and neither the model nor a fork is told that it was undone', async () => {
    const { session, turn, byHand } = await startProject()
    const { messageId } = await turn([write('skipped', '1'), write('undone', '2')])
    byHand('skipped', 'mine')
    const { summary, revert } = await session.revert({ messageId, only: 'files', onConflict: 'skip' })
    expect([summary.files, revert.skipped]).toEqual([1, ['skipped']])
    expect(linesOf(await (await session.fork()).messages()).at(-1)).toMatch(/reverted: "undone"\./)
    await expect(session.compact()).rejects.toMatchObject({ code: 'revert-pending' })
  })

  test('two sessions in one worktree each take back only their own', async () => {
    const { runtime, session, turn, read, worktree } = await startProject({ a: LINES })
    const other = await runtime.createSession({ worktree })
    const { messageId } = await turn(shell('sed -i s/one/1/ a'))
    await (await other.prompt(JSON.stringify([[shell('sed -i s/six/6/ a; echo x > b')]]))).result
    await session.revert({ messageId })
    expect([read('a'), read('b')]).toEqual([LINES.replace('six', '6'), 'x\n'])
  })

  test('the index, the branch and the stash are as they were', async () => {
    const { session, turn, worktree, read } = await startProject({ a: LINES, b: '' })
    const git = 'git -c user.name=t -c user.email=t@example.com'
    execSync(`git init -q && git add . && ${git} commit -qm one && echo s > b && ${git} stash -q`, { cwd: worktree })
    const { messageId } = await turn(edit('a', 'one', '1'))
    execSync(`${git} commit -qam two && echo staged > b && git add b`, { cwd: worktree })
    const before = treeOf(join(worktree, '.git'))
    await session.revert({ messageId })
    expect([treeOf(join(worktree, '.git')), read('a')]).toEqual([before, LINES])
  })
})

describe('what is recorded', () => {
  const halfDone = 'echo half > a; echo started; sleep 60'
  test.each([
    ['is stopped', shell(halfDone), 'aborted'],
    ['times out', shell(halfDone, { timeoutMs: 2_000 }), 'failed'],
    ['fails', shell('echo half > a; exit 3'), 'failed'],
    ["is a stopped sub-agent's", { name: 'agent', args: { prompt: JSON.stringify([[shell(halfDone)]]) } }, 'aborted'],
  ])('a call that %s', async (_, call, status) => {
    const child = agentTool(agentWith(obey, { tools: workspaceTools() }), { description: '' })
    const { session, start, read } = await startProject({ a: 'old' }, { tools: [child] })
    const run = await start(call)
    for await (const { type, progress } of run) {
      if (status === 'aborted' && type === 'tool-update' && (progress.progress ?? progress) === 'started\n')
        run.stop('force')
    }
    const { messages } = await run.result
    expect([callsOf(messages)[0].status, read('a')]).toEqual([status, 'half\n'])
    expect(patchesOf(messages)).toMatchObject([{ calls: [callsOf(messages)[0].id] }])
    await session.revert({ messageId: run.messageId })
    expect(read('a')).toBe('old')
  })

  test('an abandoned call is marked incomplete, and the preview says so', async () => {
    const deaf = tool('deaf', (_, { worktree }) => writeFileSync(join(worktree, 'a'), '') ?? never())
    const { session, start } = await startProject({}, { tools: [deaf], agent: { graceMs: 5 } })
    const run = await start({ name: 'deaf' })
    await until(run, 'tool-start')
    await session.stop('force')
    expect(await session.previewRevert({ messageId: run.messageId })).toMatchObject({
      restored: ['a'],
      uncovered: [{ reason: 'abandoned' }],
    })
  })

  test("what a person changes during an approval is not the agent's", async () => {
    const ask = () => project.byHand('mine', 'x') ?? 'allow'
    const project = await startProject({}, { agent: { permissions: { ask } } })
    const { messageId } = await project.turn(shell('touch theirs'))
    expect(filesOf(await project.session.diff(messageId))).toEqual(['theirs'])
  })

  test('steps carry trees, the prompt its diffs, and the hub hears an empty diff and then the real one', async () => {
    const { runtime, session, turn } = await startProject({ a: LINES })
    const heard = []
    runtime.events.subscribeCallback({ types: ['session.diff'], callback: ({ event }) => heard.push(event.files) })
    const { messages, messageId } = await turn(edit('a', 'two', '2\n2b'), shell('echo x > b'))
    const diffs = [
      { file: 'a', additions: 2, deletions: 1, status: 'modified' },
      { file: 'b', status: 'added' },
    ]
    expect([heard, messages[0].summary.diffs, await session.diff(messageId), await session.diff()]).toMatchObject([
      [[], diffs],
      diffs,
      diffs,
      diffs,
    ])
    const steps = messages.flatMap(({ parts }) => parts.filter(({ type }) => type.startsWith('step-')))
    for (const { snapshot } of steps) expect(snapshot).toMatch(/^[0-9a-f]{40}$/)
    const bare = messages.map((message) => ({
      ...message,
      parts: message.parts.map(({ snapshot: _, ...part }) => part),
    }))
    expect(await new SessionSummaryService().computeDiff({ messages: bare, snapshot: undefined })).toEqual([])
  })

  test('over the file cap the user is told, and edits can still be undone', async () => {
    const fileSystem = new LocalFileSystemRuntime({ root: scratchDir(), limits: { maxFiles: 2 } })
    const { session, turn, read } = await startProject({ a: 'old', b: '', c: '', d: '' }, { fileSystem, ...COMPARED })
    const { messageId, run } = await turn(write('a', 'new'), shell('touch e'))
    expect((await until(run, 'snapshot-failed')).message).toMatch(/files/)
    expect(await session.previewRevert({ messageId })).toMatchObject({
      restored: ['a'],
      uncovered: [{ reason: 'too-many-files' }],
    })
    await session.revert({ messageId })
    expect(read('a')).toBe('old')
  })

  test('with the snapshot store deleted, a revert is refused and changes nothing', async () => {
    const root = scratchDir()
    const { session, turn, tree } = await startProject(
      { a: 'old' },
      { fileSystem: new LocalFileSystemRuntime({ root }) },
    )
    const { messageId } = await turn(shell('echo new > a; touch b'))
    const before = tree()
    rmSync(root, { recursive: true })
    await expect(session.revert({ messageId })).rejects.toMatchObject({ code: 'snapshot-missing' })
    expect([tree(), (await session.info()).revert]).toEqual([before, undefined])
  })
})
