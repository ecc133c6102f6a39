import { expect, test } from 'vitest'
import { OUTPUT_LIMIT } from '../../../src/executor/index.ts'
import { LONG_GRACE_MS } from '../../processes/patience.ts'
import { KINDS, pidsIn } from '../../processes/tree.ts'
import { until } from '../../support/runs.ts'
import { shell, write } from '../../undo/support.ts'
import { descendants } from '../rig/descendants.ts'
import { endOf } from '../rig/project.ts'

/** A command that lasts until a file is there. */
export const waitFor = (path) => `until [ -e ${path} ]; do sleep 0.02; done`

export function commands(open, way) {
  const patient = { ...way, agent: { graceMs: LONG_GRACE_MS } }

  test('shell streams, starts in the worktree, and reports exit codes and a flood', async () => {
    const { start, turn, byHand, worktree } = await open({}, way)
    const run = await start(shell(`echo first é; ${waitFor('go')}; echo second >&2; pwd; echo $GIT_AUTHOR_EMAIL`))
    expect((await until(run, 'tool-update')).progress).toBe('first é\n')
    byHand('go', '')
    expect((await endOf(run)).calls).toMatchObject([
      { status: 'succeeded', content: `first é\nsecond\n${worktree}\na@a\n`, details: { exitCode: 0 } },
    ])

    const { calls } = await turn(
      ...['echo no; exit 3', 'grep absent go', String.raw`printf 'caf\351'`, 'cat'].map((script) => shell(script)),
      shell('echo head; yes 😀 | head -n 4000000; echo tail'),
    )
    expect(calls).toMatchObject([
      { status: 'failed', content: 'no\n[Exit code 3]', details: { exitCode: 3 } },
      { status: 'succeeded', details: { exitCode: 1 } },
      { status: 'succeeded', content: 'caf\uFFFD' },
      { status: 'succeeded', content: '[No output]' },
      { status: 'succeeded', content: expect.stringMatching(/^head\n😀\n[^\uFFFD]*😀\ntail\n$/u) },
    ])
    expect(calls[4].content.length).toBeLessThanOrEqual(OUTPUT_LIMIT)
  })

  test('a timeout ends a command that floods, and so does a forced stop', async () => {
    const { start, call } = await open({}, patient)
    const [timed, forced] = [descendants([KINDS.setsid]), descendants([KINDS.setsid])]
    const { status, content } = await call(shell(`${timed.script}\nyes`, { timeoutMs: 500 }))
    expect([status, /timed out/.test(content)]).toEqual(['failed', true])
    const run = await start(shell(`${forced.script}\nyes`))
    await forced.started()
    run.stop('force')
    expect([(await endOf(run)).statuses, timed.count(), forced.count()]).toEqual([['aborted'], 0, 0])
  })

  test('a forced stop leaves none of eight kinds of process, and what the call did can be undone', async () => {
    const { session, start, tree } = await open({ a: 'old\n' }, patient)
    const [before, eight] = [tree(), descendants()]
    const run = await start([shell(`echo new > a; touch b\n${eight.script}`), write('never', '')])
    await eight.started()
    run.stop('force')
    const { statuses, messageId } = await endOf(run)
    expect([statuses, eight.count()]).toEqual([['aborted', 'skipped'], 0])
    expect((await session.diff(messageId)).map(({ file }) => file)).toEqual(['a', 'b'])
    const { report } = await session.revert({ messageId })
    expect([tree(), report.complete]).toEqual([before, true])
  })

  test('a graceful stop lets the command finish, starts no other, and leaves none of what it started', async () => {
    const { start, byHand, tree } = await open({}, way)
    const eight = descendants(Object.values({ ...KINDS, plain: `{ ${KINDS.plain}; } &` }))
    const run = await start([shell(`${eight.script}\n${waitFor('go')}; touch finished`), write('never', '')])
    await eight.started()
    run.stop('graceful')
    byHand('go', '')
    const { status, statuses } = await endOf(run)
    expect([status, statuses, eight.count()]).toEqual(['stopped', ['succeeded', 'skipped'], 0])
    expect(Object.keys(tree())).toEqual(['finished', 'go'])
  })

  test("the model's background command outlives its turn, until it is killed or undone", async () => {
    const { session, turn, call, byHand } = await open({}, way)
    const [eight, one] = [descendants(), descendants([KINDS.plain])]
    const { id } = (await call(shell(`${waitFor('go')}; echo up\n${eight.script}`, { background: true }))).details
    const { messageId } = await turn(shell(one.script, { background: true }))
    byHand('go', '')
    expect(await call({ name: 'shell_output', args: { id, waitMs: 60_000 } })).toMatchObject({
      content: expect.stringMatching(/^up\n/),
      details: { running: true },
    })
    await Promise.all([eight.started(), one.started()])
    expect((await call({ name: 'shell_kill', args: { id } })).details.running).toBe(false)
    expect([eight.count(), one.count()]).toEqual([0, 1])
    await session.revert({ messageId })
    expect(one.count()).toBe(0)
  })
}

export function appCommands(open) {
  test("the app's command outlives a forced stop and an undo, until it is stopped or its session is deleted", async () => {
    const { runtime, session, start, worktree } = await open()
    const [server, other, own] = [descendants(), descendants([KINDS.plain]), descendants([KINDS.plain])]
    const { id } = await session.startCommand(`pwd\n${server.script}`)
    await session.startCommand(other.script)
    const run = await start(shell(`touch a\n${own.script}`))
    await Promise.all([server.started(), other.started(), own.started()])
    await session.stop('force')
    await session.revert({ messageId: (await endOf(run)).messageId })
    expect([server.count(), own.count()]).toEqual([8, 0])
    expect(await session.commands()).toMatchObject([{ id, running: true }, { running: true }])
    let output = ''
    for await (const text of session.commandOutput(id)) {
      output += text
      if (pidsIn(output).length === 8) break
    }
    expect(output.split('\n')[0]).toBe(worktree)
    await session.stopCommand(id)
    expect([server.count(), other.count()]).toEqual([0, 1])
    await runtime.deleteSession(session.id)
    expect(other.count()).toBe(0)
  })
}
