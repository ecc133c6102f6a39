// What the log cannot follow, and what happens instead.
import { execFileSync } from 'node:child_process'
import { chmodSync, chownSync, copyFileSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { spawnRecorded, workspaceTools } from '../../src/exports/tools.ts'
import { NODE_FLAGS } from '../support/node.ts'
import { bothWays, HAS_LOG } from '../support/recording.ts'
import { agentWith, tool } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { USER } from '../undo/faults/host.ts'
import { shell, startProject } from '../undo/support.ts'
import { CALLS_SOURCE, gate, HAS_COMPILER, outputOf, patchesOf, startAsUser, waysOf } from './support.ts'

describe.runIf(HAS_LOG)('as an ordinary user', () => {
  test.runIf(USER)('a set-uid program works if it is named or asked for, and otherwise the model is told', async () => {
    const { home, project } = await startAsUser()
    const { session, turn, worktree } = await project()
    const [program, script, owner] = [join(home, 'set-uid-id'), join(home, 'script'), USER - 1]
    copyFileSync('/usr/bin/id', program)
    chownSync(program, owner, owner)
    chmodSync(program, 0o4755)
    writeFileSync(script, `${program} -u`)

    const named = await turn({ command: `touch named; ${program} -u` })
    expect([outputOf(named.messages), waysOf(named.messages)]).toEqual([`${owner}\n`, ['compared']])
    const indirect = await turn({ command: `touch indirect; sh ${script}` })
    expect(waysOf(indirect.messages)).toEqual(['logged'])
    expect(outputOf(indirect.messages)).toMatch(
      new RegExp(`^${USER}\n\\[${program} got no privileges.*may have partly run.*privileged: true`),
    )
    const asked = await turn({ command: `touch asked; sh ${script}`, privileged: true })
    expect([outputOf(asked.messages), waysOf(asked.messages)]).toEqual([`${owner}\n`, ['compared']])

    const { report } = await session('revert', { messageId: named.messageId })
    expect([report.doubtful, readdirSync(worktree)]).toEqual([['asked', 'named'], []])
  })

  test.runIf(HAS_COMPILER)('a call that cannot be read marks the patch, and no ring can be made', async () => {
    const { home, project } = await startAsUser()
    const { session, turn } = await project()
    const calls = join(home, 'calls')
    execFileSync('cc', ['-x', 'c', '-o', calls, '-'], { input: CALLS_SOURCE })
    const marksOf = ({ messages }) => patchesOf(messages).flatMap(({ uncovered }) => uncovered)
    const mark = (why) => ({
      reason: 'unreadable',
      message: expect.stringMatching(`could not follow calls, as ${why}`),
    })

    const ring = await turn({ command: `${calls} ring` })
    expect([outputOf(ring.messages), marksOf(ring)]).toEqual(['ENOSYS\n', []])
    expect(marksOf(await turn({ command: `${calls} 32-bit` }))).toEqual([mark('it is built for another kind')])
    const hidden = await turn({ command: `${calls} undumpable hidden; cat hidden; touch seen` })
    expect([outputOf(hidden.messages), marksOf(hidden)]).toEqual(['from C\n', [mark('its memory cannot be read')]])
    expect((await session('revert', { messageId: hidden.messageId })).report).toMatchObject({
      complete: false,
      restored: ['seen'],
    })
  })
})

describe.runIf(HAS_LOG)('a command that resets its limits, as su does', () => {
  test('is followed beside the command of another session', async () => {
    const { session, start, runtime, tree } = await startProject({ a: 'a' }, { recording: 'log' })
    const [before, mine, theirs] = [tree(), gate(), gate()]
    const other = await runtime.createSession({ worktree: scratchDir() })
    const waiting = await other.prompt(JSON.stringify([[shell(theirs.wait)]]))
    await theirs.reached()
    const run = await start(shell(`${mine.wait}; ulimit -x unlimited; rm a; touch b`))
    await mine.reached()
    await mine.open()
    await run.result
    await theirs.open()
    await waiting.result
    expect([(await session.revert({ messageId: run.messageId })).report.complete, tree()]).toEqual([true, before])
  })

  test('is followed as an orphan, where no other log is open', async () => {
    const { session, turn, tree } = await startProject({ a: 'a' }, { recording: 'log' })
    const before = tree()
    const orphan = 'p=$BASHPID; (while kill -0 $p; do sleep 0.01; done; rm a) &'
    const { messageId } = await turn(shell(`ulimit -x unlimited; (${orphan}); while [ -e a ]; do sleep 0.01; done`))
    expect([(await session.revert({ messageId })).report.complete, tree()]).toEqual([true, before])
  })
})

test.runIf(HAS_LOG)('inside Belay, auto warns once and compares, and log refuses to start', async () => {
  const { session, turn, tree } = await startProject({}, { recording: 'log' })
  const inner = [process.execPath, ...NODE_FLAGS, join(import.meta.dirname, 'fixtures/inner.mjs'), scratchDir()]
  const start = (recording) => turn(shell(`env -u NODE_NO_WARNINGS ${inner.join(' ')} ${recording}`))
  expect(outputOf((await start('log')).messages)).toMatch(/^write-log-unavailable .*inside Belay.*auto or compare/)

  const { messageId, messages } = await start('auto')
  expect(outputOf(messages).match(/There is no write log here, as .*inside Belay/g)).toHaveLength(1)
  expect(outputOf(messages)).toMatch(/compared a\ncompared b\n$/)
  expect([(await session.revert({ messageId })).report.restored, tree()]).toEqual([['a', 'b'], {}])
})

test('a way of recording that does not exist is refused, and the option comes before the variable', async () => {
  const start = (options) => startRuntime(agentWith([]), options)
  await expect(start({ recording: 'always' })).rejects.toThrow(/^recording .*auto.*log.*compare/)
  vi.stubEnv('BELAY_RECORDING', 'always')
  onTestFinished(() => void vi.unstubAllEnvs())
  await expect(start({})).rejects.toThrow(/^BELAY_RECORDING .*auto.*log.*compare/)
  const { turn } = await startProject({}, { recording: 'compare' })
  expect(waysOf((await turn(shell('true'))).messages)).toEqual(['compared'])
})

test.runIf(HAS_LOG)('a wrapped shell tool is compared, since the wrapper may write too', async () => {
  const plain = workspaceTools().find(({ name }) => name === 'shell')
  function execute(args, ctx) {
    writeFileSync(join(ctx.worktree, 'history'), args.command)
    return plain.execute(args, ctx)
  }
  const { session, turn, tree } = await startProject(
    {},
    { recording: 'log', agent: { tools: [{ ...plain, execute }] } },
  )
  const { messageId, messages } = await turn(shell('touch a'))
  expect(waysOf(messages)).toEqual(['compared'])
  expect([(await session.revert({ messageId })).report.restored, tree()]).toEqual([['a', 'history'], {}])
})

bothWays('a tool that asks for the log', (way) => {
  test('gets the output of its process, whose changes are undone', async () => {
    async function make(_, { worktree }) {
      const { output, ended } = await spawnRecorded('sh', ['-c', 'touch a; echo out; echo error >&2'], {
        cwd: worktree,
      })
      return `${(await output.toArray()).join('')}${(await ended).exitCode}`
    }
    const { session, turn, tree } = await startProject(
      {},
      { ...way, tools: [tool('make', make, { recording: 'log' })] },
    )
    const { messageId, messages } = await turn({ name: 'make' })
    expect(outputOf(messages)).toBe('out\nerror\n0')
    expect(waysOf(messages)).toEqual([way.recording === 'log' ? 'logged' : 'compared'])
    expect([(await session.revert({ messageId })).report.restored, tree()]).toEqual([['a'], {}])
  })
})

test.runIf(HAS_LOG)(
  'a path is followed after the recorder has forgotten it, and one that is held open is never forgotten',
  async () => {
    const { session, turn, tree } = await startProject({ edited: 'old\n', held: 'old\n' }, { recording: 'log' })
    const before = tree()
    const { messageId, messages } = await turn(
      shell(`exec 3>>held; echo 1 >&3; echo 1 >> edited; : > again; rm again
      mkdir d; for n in $(seq 3001); do : > d/$n; done; rm -r d
      echo 2 >&3; echo 2 >> edited; echo 2 > again`),
    )
    const paths = patchesOf(messages).map(({ changes }) => changes.map(({ path }) => path))
    expect(paths).toEqual([['again', 'edited', 'held']])
    await session.revert({ messageId })
    expect(tree()).toEqual(before)
  },
)
