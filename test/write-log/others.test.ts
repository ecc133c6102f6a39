// What others do while a logged command runs is not the command's.
import { spawnSync } from 'node:child_process'
import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { HAS_LOG } from '../support/recording.ts'
import { agentWith, latch, tool } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { COMMITTED, obey, shell, startProject } from '../undo/support.ts'
import { gate } from './support.ts'

const LOGGED = { recording: 'log' }
const LINES = '1\n2\n3\n4\n5\n'

/** On a busy machine, a command begins before the turn's sweep has its baseline. */
const sweepBegun = (cwd: string) =>
  expect.poll(() => spawnSync('sh', ['-c', 'ls snapshots/*/logs/*/*.sweep'], { cwd }).status).toBe(0)

/** Runs a turn of one command, and calls `meanwhile` between its two halves. */
async function around({ start, dataDir }, first: string, meanwhile: () => unknown, second = 'true') {
  const { wait, reached, open } = gate()
  const run = await start(shell(`${first}; ${wait}; ${second}`))
  await reached()
  await sweepBegun(dataDir)
  await meanwhile()
  await open()
  await run.result
  return { messageId: run.messageId }
}

describe.runIf(HAS_LOG)('during a command', () => {
  test('a hand edit survives the undo, even in a file that the command writes before and after it', async () => {
    const project = await startProject({ untouched: LINES, before: LINES, after: LINES, both: LINES }, LOGGED)
    const { session, sh, read } = project
    const turn = await around(
      project,
      'sed -i s/1/one/ before; echo 6 >> both',
      () => sh('sed -i s/3/mine/ untouched before after both; echo mine > new'),
      'sed -i s/1/one/ after both',
    )
    expect((await session.revert(turn)).report).toMatchObject({
      complete: true,
      doubtful: [],
      unclaimed: ['new', 'untouched'],
    })
    expect(['untouched', 'before', 'after', 'both'].map(read)).toEqual(Array(4).fill('1\n2\nmine\n4\n5\n'))
    expect(read('new')).toBe('mine\n')
    await session.unrevert()
    expect(read('both')).toBe('one\n2\nmine\n4\n5\n6\n')
  })

  test("a person's commit survives the undo, and the command's own work in git goes", async () => {
    const project = await startProject({ a: 'old\n', b: 'old\n' }, LOGGED)
    const { session, sh } = project
    sh(`${COMMITTED}; git config maintenance.auto false`)
    const turn = await around(
      project,
      'echo new > a; git branch early',
      () => sh('echo mine > b; git commit -qm mine b; git tag mine'),
      'git branch late; git add a',
    )
    expect((await session.revert(turn)).report.complete).toBe(true)
    expect(sh('git log --format=%s; git for-each-ref --format="%(refname)"; git status --porcelain; cat a b')).toBe(
      'mine\nfirst\nrefs/heads/main\nrefs/tags/mine\nold\nmine\n',
    )
  })

  test.each(['log', 'compare'])("another session's command, recorded by %s, stays its own", async (recording) => {
    const project = await startProject({ shared: LINES }, LOGGED)
    const { session, worktree, dataDir, read, tree } = project
    const runtime = await startRuntime(agentWith(obey, { tools: workspaceTools() }), { dataDir, recording })
    const other = await runtime.createSession({ worktree })
    const [own, theirs] = [gate(), gate()]
    // Neither names its files, and each writes while the other runs.
    const otherRun = await other.prompt(
      JSON.stringify([[shell(`${theirs.wait}; touch $(echo the)irs; sed -i s/5/five/ $(echo sha)red`)]]),
    )
    await theirs.reached()
    const run = await project.start(shell(`touch $(echo o)wn; sed -i s/1/one/ $(echo sha)red; ${own.wait}`))
    await own.reached()
    await theirs.open()
    await otherRun.result
    await own.open()
    await run.result

    expect((await session.revert({ messageId: run.messageId })).report.complete).toBe(true)
    expect([Object.keys(tree()).sort(), read('shared')]).toEqual([['shared', 'theirs'], '1\n2\n3\n4\nfive\n'])
    await session.unrevert()
    expect((await other.revert({ messageId: otherRun.messageId })).report.complete).toBe(true)
    expect([Object.keys(tree()).sort(), read('shared')]).toEqual([['own', 'shared'], 'one\n2\n3\n4\n5\n'])
  })

  test('what a writer that is no descendant changes is unclaimed, and goes back only by name', async () => {
    const project = await startProject({ a: 'old' }, LOGGED)
    const { session, byHand, read, tree } = project
    const turn = await around(project, 'touch own', () => byHand('a', 'from a daemon'))
    const { report } = await session.revert(turn)
    expect([report.restored, report.unclaimed, read('a')]).toEqual([['own'], ['a'], 'from a daemon'])
    expect(report.notes.join()).toContain("not by the agent's commands: a.")
    const { notes } = (await session.revert({ ...turn, paths: ['a'] })).report
    expect(notes).toContain("Named by you, though not changed by the agent's commands: a.")
    expect([Object.keys(tree()), read('a')]).toEqual([['a'], 'old'])
  })

  test("a sweep that begins late does not put the command's passing changes down to someone else", async () => {
    const midway = latch()
    class Slow extends LocalFileSystemRuntime {
      async runUndo(target, operation, ...args) {
        if (operation === 'beginSweep') await midway.opened
        return super.runUndo(target, operation, ...args)
      }
    }
    const dataDir = scratchDir()
    const fileSystem = new Slow({ root: dataDir })
    onTestFinished(() => fileSystem.close())
    const project = await startProject({ a: 'old', b: 'old' }, { ...LOGGED, fileSystem })
    const { wait, reached, open } = gate()
    const run = await project.start(shell(`mv a aside; : >> b; ${wait}; mv aside a; touch own`))
    await reached()
    midway.open()
    await sweepBegun(dataDir)
    project.byHand('b', 'mine')
    await open()
    await run.result
    expect((await project.session.previewRevert({ messageId: run.messageId })).unclaimed).toEqual(['b'])
  })

  test("it is doubtful instead, and goes back, if the command names a daemon's client", async () => {
    const docker = join(scratchDir({ docker: '#!/bin/sh\n' }), 'docker')
    chmodSync(docker, 0o755)
    const project = await startProject({ a: 'old' }, LOGGED)
    const before = project.tree()
    const turn = await around(project, `touch own; ${docker} run`, () => project.byHand('a', 'from a daemon'))
    const { report } = await project.session.revert(turn)
    expect(report).toMatchObject({ restored: ['a', 'own'], doubtful: ['a'], unclaimed: [] })
    expect(project.tree()).toEqual(before)
  })
})

test.runIf(HAS_LOG)(
  "a call that a stop skips does not make a background command's later writes the turn's",
  async () => {
    const [asked, answered] = [latch(), latch()]
    const execute = () => 'done'
    const needs = () => void asked.open() ?? answered.opened.then(() => ({ programs: [], privileged: false }))
    const slow = { ...tool('slow', execute), execute, logged: { execute, needs } }
    const { session, start } = await startProject({}, { ...LOGGED, tools: [slow] })
    const [first, second] = [gate(), gate()]
    const run = await start(shell(`${first.wait}; echo mine > upload; ${second.wait}`, { background: true }), {
      name: 'slow',
      args: {},
    })
    await asked.opened
    // This event comes after the turn's last patch, and before its end.
    const summarising = (async () => {
      for await (const { type } of session.events({ tail: 0 })) if (type === 'session.diff') return answered.open()
    })()
    await first.reached()
    run.stop('graceful')
    await Promise.all([summarising, run.result])
    await first.open()
    await second.reached()
    expect((await session.revert({ messageId: run.messageId })).report).toMatchObject({
      restored: [],
      stays: [{ path: 'upload', reason: 'background' }],
    })
  },
)

test.runIf(HAS_LOG)("a background command's writes go back with its turn, and later ones only by name", async () => {
  const { session, start, tree, read } = await startProject({ later: 'old' }, LOGGED)
  const [first, second, third, turnEnd] = [gate(), gate(), gate(), gate()]
  const server = `${first.wait}; echo built > during; ${second.wait}; echo new | tee upload later; ${third.wait}`
  const run = await start(shell(server, { background: true }), shell(turnEnd.wait))
  await Promise.all([first.reached(), turnEnd.reached()])
  await first.open()
  await second.reached()
  await turnEnd.open()
  await run.result
  await second.open()
  await third.reached()

  const { messageId } = run
  const { report } = await session.revert({ messageId })
  expect(report).toMatchObject({
    complete: false,
    restored: ['during'],
    unclaimed: [],
    stays: [
      { path: 'later', reason: 'background' },
      { path: 'upload', reason: 'background' },
    ],
  })
  await session.revert({ messageId, paths: ['later'] })
  expect([Object.keys(tree()).sort(), read('later')]).toEqual([['later', 'upload'], 'old'])
})
