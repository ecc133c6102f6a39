import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { LONG_GRACE_MS } from '../processes/patience.ts'
import { HAS_LOG } from '../support/recording.ts'
import { callsOf, until } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { startHost } from '../support/sessions.ts'
import { canMount, smallDisk } from '../undo/faults/small-disk.ts'
import { COMMITTED, shell, startProject } from '../undo/support.ts'
import { gate, patchesOf, waysOf } from './support.ts'

const LOGGED = { recording: 'log' }

test.runIf(HAS_LOG)('kill -9 of Belay in mid-command leaves an exact patch', async () => {
  const { session, dataDir, sh, byHand, read, tree } = await startProject({ a: 'a\n', b: 'b\n', open: 'open\n' })
  sh(COMMITTED)
  const pidFile = join(scratchDir(), 'pid')
  const command = `echo $PPID > ${pidFile}; echo new > a; git commit -qam agent; rm b; exec 3>> open; echo more >&3
    echo started; sleep 600`
  await startHost('test/undo/fixtures/host.mjs', { ...LOGGED, dataDir, command }).closed
  // The recorder ends once the watchdog has killed the command.
  await expect.poll(() => isRunning(readFileSync(pidFile, 'utf8').trim())).toBe(false)
  byHand('mine', 'mine')
  byHand('a', 'new\n\nmine\n')

  const messages = await session.messages()
  expect(patchesOf(messages).filter(({ uncertain }) => uncertain)).toEqual([])
  expect(waysOf(messages)).toEqual(['logged'])
  const { report } = await session.revert({ messageId: messages[0].id })
  expect(report).toMatchObject({ complete: true, restored: ['b', 'open'], merged: ['a'], doubtful: [] })
  expect([read('a'), read('b'), read('open'), sh('git log --format=%s')]).toEqual([
    'a\n\nmine\n',
    'b\n',
    'open\n',
    'first\n',
  ])
  expect(tree()).toHaveProperty('mine')
})

describe.runIf(HAS_LOG)('the recorder', () => {
  /** Starts a turn whose first command changes `a`, holds `open`, and would then change `b`. */
  async function startWaiting(...laterSteps) {
    const project = await startProject(
      { a: 'old', b: 'old', open: 'old' },
      { ...LOGGED, agent: { graceMs: LONG_GRACE_MS } },
    )
    const [before, { wait, reached, open }, pids] = [project.tree(), gate(), join(scratchDir(), 'pids')]
    const command = `echo $PPID $$ > ${pids}; echo new > a; exec 3>> open; echo more >&3; ${wait}; echo new > b`
    const run = await project.start(shell(command), ...laterSteps)
    await reached()
    const [recorder, bash] = readFileSync(pids, 'utf8').split(' ').map(Number)
    return { ...project, before, run, recorder, bash, open }
  }

  test('that is killed ends its command, the model is told, and the next command is logged', async () => {
    const { session, run, recorder, bash, before, tree, sent } = await startWaiting(shell('echo next > c'))
    process.kill(recorder, 'SIGKILL')
    const { status, messages } = await run.result
    expect([status, isRunning(bash), waysOf(messages)]).toEqual(['completed', false, ['logged', 'logged']])
    expect(sent()).toContain('The process that records changes for undo died')
    expect((await session.revert({ messageId: run.messageId })).report.restored).toEqual(['a', 'c', 'open'])
    expect(tree()).toEqual(before)
  })

  test('that is frozen holds up neither a forced stop nor the next command, and loses nothing', async () => {
    const { session, run, recorder, bash, before, tree, turn, open } = await startWaiting()
    process.kill(recorder, 'SIGSTOP')
    onTestFinished(() => void (isRunning(recorder) && process.kill(recorder, 'SIGCONT')))
    await open()
    await session.stop('force')
    expect([callsOf((await run.result).messages)[0].status, isRunning(bash)]).toEqual(['aborted', false])
    expect(waysOf((await turn(shell('echo next > c'))).messages)).toEqual(['logged', 'logged'])
    expect((await session.revert({ messageId: run.messageId })).report.restored).toEqual(['a', 'c', 'open'])
    expect(tree()).toEqual(before)
    // This is under the time after which Belay gives a recorder up.
  }, 110_000)
})

describe.runIf(HAS_LOG && canMount())("when the store's disk", () => {
  async function startOnSmallDisk() {
    const disk = smallDisk()
    const fileSystem = new LocalFileSystemRuntime({ root: disk.root })
    onTestFinished(() => fileSystem.close())
    return { ...disk, ...(await startProject({ a: 'old', b: 'old' }, { ...LOGGED, fileSystem })) }
  }

  test('has no room for one file, that is named, and the others come back', async () => {
    const { session, turn, worktree, read } = await startOnSmallDisk()
    writeFileSync(join(worktree, 'large'), Buffer.alloc(8 * 2 ** 20))
    const { messageId, run } = await turn(shell('echo new | tee a large b'))
    expect((await until(run, 'snapshot-failed')).message).toMatch(/could not save large .*ENOSPC/)
    const { report } = await session.revert({ messageId })
    expect(report).toMatchObject({ complete: false, restored: ['a', 'b'], stays: [{ path: 'large' }] })
    expect([read('a'), read('b'), read('large')]).toEqual(['old', 'old', 'new\n'])
  })

  test('fills in mid-command, the command goes on, the loss is told, and a later one is undone again', async () => {
    const { session, start, turn, fill, free, read, byHand } = await startOnSmallDisk()
    byHand('b', 'old'.repeat(9_999))
    const { wait, reached, open } = gate()
    const run = await start(shell(`echo new > a; ${wait}; echo new > b`))
    await reached()
    fill(0)
    await open()
    const { status, uncovered } = await run.result
    expect([status, read('b'), JSON.stringify(uncovered)]).toEqual([
      'completed',
      'new\n',
      expect.stringMatching(/ENOSPC/),
    ])
    expect((await until(run, 'snapshot-failed')).message).toMatch(/ENOSPC/)

    free()
    const { messageId } = await turn(shell('echo later > b'))
    expect([(await session.revert({ messageId })).report.complete, read('b')]).toEqual([true, 'new\n'])
    expect((await session.previewRevert({ messageId: run.messageId })).complete).toBe(false)
  })
})
