import { describe, expect, test } from 'vitest'
import { connectWorkspace } from '../../src/exports/workspace.ts'
import { KINDS } from '../processes/tree.ts'
import { bothWays } from '../support/recording.ts'
import { agentWith, callsOf, KILL_GRACE_MS } from '../support/runs.ts'
import { startHost, startRuntime } from '../support/sessions.ts'
import { look, shell, write } from '../undo/support.ts'
import { descendants } from './rig/descendants.ts'
import { HAS_FAR_MACHINE } from './rig/far-machine.ts'
import { farPlace } from './rig/far-place.ts'
import { counted, ended, LINES, startWith } from './rig/faults.ts'
import { endOf } from './rig/project.ts'
import { tap } from './rig/tap.ts'

/** Short enough to wait for, and long enough that a busy machine does not seem silent. */
const SILENCE_MS = 10_000
const CHANGES = `${counted('call')}; sed -i s/one/1/ a; mkdir d; mv b d`

async function startFar(options = {}, connection = {}) {
  const project = await startWith(await farPlace({ decoy: true, ...connection }), { a: LINES, b: 'b\n' }, options)
  return { ...project, link: project.place.link, before: project.tree() }
}

/** Resolves once the command has changed files, and all of its processes run. */
async function startCommand(project, eight = descendants()) {
  const run = await project.start(shell(`${CHANGES}\n${eight.script}`))
  await eight.started()
  return { run, eight, farEnds: project.place.farEnds() }
}

const noneLeft = (eight) => expect.poll(eight.count, { interval: 20 }).toBe(0)

/** The session takes another turn, and one undo takes back both that and the call that was cut off. */
async function expectExactUndo({ session, turn, tree, runs }, messageId, expected) {
  expect((await turn(write('later', 'x'), shell('cat later'))).statuses).toEqual(['succeeded', 'succeeded'])
  expect((await session.diff(messageId)).map(({ file }) => file)).toEqual(['a', 'b', 'd/b'])
  const { report } = await session.revert({ messageId })
  expect([tree(), report.merged, runs()]).toEqual([expected, ['a'], ['call']])
}

describe.runIf(HAS_FAR_MACHINE)('in mid-command', () => {
  bothWays('no process is left, nothing runs twice, and the call is undone around a later hand edit', (way) => {
    test('when the link is cut', async () => {
      const project = await startFar(way)
      const { run, eight, farEnds } = await startCommand(project)
      project.link.cut()
      const { statuses, messageId } = await endOf(run)
      expect(statuses).toEqual(['abandoned'])
      await Promise.all([noneLeft(eight), ended(farEnds)])
      await expectExactUndo(project, messageId, project.editByHand(project.before))
    })

    test('when the link stays down for a while', async () => {
      const project = await startFar(way)
      const { run, eight, farEnds } = await startCommand(project)
      project.link.down()
      const { statuses, messageId } = await endOf(run)
      expect(statuses).toEqual(['abandoned'])
      await Promise.all([noneLeft(eight), ended(farEnds)])
      const expected = project.editByHand(project.before)

      // A new turn would come between the call and its patch, so it is refused too. The conversation can be read.
      const unreachable = { code: 'workspace-unreachable' }
      await expect(project.session.revert({ messageId })).rejects.toMatchObject(unreachable)
      await expect(project.start(shell(counted('unsent')))).rejects.toMatchObject(unreachable)
      expect(callsOf(await project.session.messages())).toMatchObject([{ status: 'abandoned' }])
      project.link.up()
      await expectExactUndo(project, messageId, expected)
    })

    test('when the link is down until a later near process undoes it', async () => {
      const project = await startFar(way)
      const { place, dataDir, tree, runs } = project
      const { run, eight, farEnds } = await startCommand(project)
      project.link.down()
      const { messageId } = await endOf(run)
      await project.runtime.close()
      await place.workspace.close()
      await Promise.all([noneLeft(eight), ended(farEnds)])
      const expected = project.editByHand(project.before)

      project.link.up()
      const workspace = await connectWorkspace({ command: place.command })
      const runtime = await startRuntime(agentWith([]), { ...way, dataDir, workspace })
      await (await runtime.openSession(project.session.id)).revert({ messageId })
      expect([tree(), runs()]).toEqual([expected, ['call']])
      await workspace.close()
    })

    test('when the link freezes, and thaws after the near end has connected again', async () => {
      const project = await startFar(way, { silenceMs: SILENCE_MS })
      const { run, eight, farEnds } = await startCommand(project)
      project.link.freeze()
      const { statuses, messageId } = await endOf(run)
      expect(statuses).toEqual(['abandoned'])
      await Promise.all([noneLeft(eight), ended(farEnds)])
      const expected = project.editByHand(project.before)
      expect((await project.call(look('a'))).status).toBe('succeeded')
      project.link.thaw()
      await expectExactUndo(project, messageId, expected)
    })

    test('when the near end is killed', async () => {
      const project = await startFar(way)
      const { place, dataDir, session } = project
      const [eight, own] = [descendants(), place.farEnds()]
      const settings = {
        ...way,
        command: place.command,
        dataDir,
        sessionId: session.id,
        script: `${CHANGES}\n${eight.script}`,
      }
      const near = startHost('test/workspaces/rig/near-end.mjs', settings)
      await eight.started()
      const farEnds = place.farEnds().filter((pid) => !own.includes(pid))
      near.child.kill('SIGKILL')
      await Promise.all([near.closed, noneLeft(eight), ended(farEnds)])
      const expected = project.editByHand(project.before)
      const messages = await session.messages()
      expect(callsOf(messages).map(({ status }) => status)).toEqual([expect.stringMatching(/^(aborted|abandoned)$/)])
      await expectExactUndo(project, messages[0].id, expected)
    })

    test('when the far end is killed', async () => {
      const project = await startFar(way)
      const { session, tree, runs } = project
      const { run, eight, farEnds } = await startCommand(project)
      process.kill(farEnds[0], 'SIGKILL')
      project.link.down()
      const { statuses, messageId } = await endOf(run)
      expect(statuses).toEqual(['abandoned'])
      await noneLeft(eight)
      const expected = project.editByHand(project.before)
      project.link.up()
      if (way.recording === 'log') return expectExactUndo(project, messageId, expected)

      // Nothing was there to compare the trees as the command ended, so the undo cannot tell whose changes they are.
      const edited = tree()
      await expect(session.revert({ messageId })).rejects.toMatchObject({
        files: expect.arrayContaining(['a', 'mine']),
      })
      expect(tree()).toEqual(edited)
      await session.revert({ messageId, keep: ['a', 'mine'], onConflict: 'overwrite' })
      expect([tree(), runs()]).toEqual([{ ...expected, a: edited.a }, ['call']])
      expect((await project.call(shell('true'))).status).toBe('succeeded')
    })
  })

  test('a forced stop on a frozen link gives the call up after the grace time, without waiting for the link', async () => {
    // The link would outlast the test, so only the grace time can end the run.
    const project = await startFar({ agent: { graceMs: KILL_GRACE_MS / 4 } }, { silenceMs: 600_000 })
    const { run, eight } = await startCommand(project)
    project.link.freeze()
    run.stop('force')
    const { status, statuses, messageId } = await endOf(run)
    expect([status, statuses, eight.count()]).toEqual(['aborted', ['abandoned'], 8])
    project.link.thaw()
    await noneLeft(eight)
    await expectExactUndo(project, messageId, project.editByHand(project.before))
  })

  test.each([
    ['a frozen link', ({ link }) => link.freeze()],
    ['a suspended far end', ({ farEnds }) => process.kill(farEnds()[0], 'SIGSTOP')],
  ])('a call that %s holds back changes nothing after its undo', async (_, hold) => {
    const onMessage = (line) => void (JSON.parse(line).method === 'runCommand' && hold(place))
    const via = ({ command }) => ({ connect: tap(command, { onMessage }) })
    const { session, place, turn, tree, runs, before } = await startFar({}, { silenceMs: SILENCE_MS, via })
    const farEnds = place.farEnds()
    const { statuses, messageId } = await turn(shell(CHANGES))
    await session.revert({ messageId })
    const ran = runs()
    place.link.thaw()
    await ended(farEnds)
    expect([statuses, tree(), runs(), ran.length <= 1]).toEqual([['abandoned'], before, ran, true])
  })

  test('background commands end with the link, and the session says so', async () => {
    const { session, link, call } = await startFar()
    const [models, apps] = [descendants(), descendants([KINDS.plain])]
    const { id } = (await call(shell(models.script, { background: true }))).details
    await session.startCommand(apps.script)
    await Promise.all([models.started(), apps.started()])
    link.cut()
    await Promise.all([noneLeft(models), noneLeft(apps)])
    expect(await session.commands()).toMatchObject([{ running: false }, { running: false }])
    expect((await call({ name: 'shell_output', args: { id } })).details.running).toBe(false)
  })
})
