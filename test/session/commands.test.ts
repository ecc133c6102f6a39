import { readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { describe, expect, onTestFinished, test } from 'vitest'
import { workspaceTools } from '../../src/exports/tools.ts'
import { connectWorkspace } from '../../src/exports/workspace.ts'
import { LocalFileSystemRuntime } from '../../src/snapshot/index.ts'
import { pidsIn, treeScript } from '../processes/tree.ts'
import { BIN, runCli } from '../support/cli.ts'
import { NODE_FLAGS } from '../support/node.ts'
import { bothWays } from '../support/recording.ts'
import { agentWith, callsOf, until } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { startHost, startRuntime } from '../support/sessions.ts'

const HOLDER = fileURLToPath(new URL('./fixtures/holder.mjs', import.meta.url))
const SERVER = 'echo $$; exec sleep 600'
const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`
const call = (name, args) => ({ calls: [{ name, args }] })

async function setUp(script = [], { tools = workspaceTools(), ...options } = {}) {
  const [worktree, dataDir] = [scratchDir(), options.dataDir ?? scratchDir()]
  const runtime = await startRuntime(agentWith(script, { tools }), { ...options, dataDir })
  return { runtime, worktree, dataDir, session: await runtime.createSession({ worktree }) }
}

async function read(session, id, options = {}, isEnough = (_) => false) {
  let all = ''
  for await (const text of session.commandOutput(id, options)) {
    all += text
    if (isEnough(all)) break
  }
  return all
}

const pidOf = async (session, id) => Number(await read(session, id, {}, (text) => text.includes('\n')))

describe.runIf(process.platform === 'linux')("a session's commands", () => {
  test('are listed, watched and read from their start to their end', async () => {
    const { session, worktree } = await setUp()
    const lists = session.watchCommands()
    expect((await lists.next()).value).toEqual([])
    const command = `echo 'é😀'; ${waitFor('go')}; echo two >&2; exit 3`
    const started = await session.startCommand(command)
    expect(started).toEqual({ id: started.id, command, startedBy: 'app', startedAt: expect.any(Number), running: true })
    expect((await lists.next()).value).toEqual([started])
    const live = session.commandOutput(started.id)
    expect((await live.next()).value).toBe('é😀\n')
    expect(await read(session, started.id, { follow: false })).toBe('é😀\n')
    writeFileSync(join(worktree, 'go'), '')
    expect([(await live.next()).value, (await live.next()).done]).toEqual(['two\n', true])
    expect((await lists.next()).value).toMatchObject([{ running: false, end: { reason: 'exited', exitCode: 3 } }])
    expect(await read(session, started.id, { from: 4 })).toBe('two\n')
    expect(await read(session, started.id, { from: -2 })).toBe('o\n')
    expect(await session.stopCommand(started.id)).toMatchObject({ end: { reason: 'exited' } })
    const waiting = lists.next()
    await lists.return()
    expect((await waiting).done).toBe(true)
  })

  test('keep only the end of a flood, and say how much was dropped', async () => {
    const { session, dataDir } = await setUp()
    const { id } = await session.startCommand('seq 1 1000000')
    await read(session, id)
    const whole = `${Array.from({ length: 1e6 }, (_, index) => index + 1).join('\n')}\n`
    const [, dropped, kept] = /^\[\.\.\. (\d+) characters dropped \.\.\.\]\n(.*)$/s.exec(await read(session, id))
    expect(kept === whole.slice(Number(dropped))).toBe(true)
    expect(kept.length).toBeGreaterThanOrEqual(500_000)
    const files = readdirSync(join(dataDir, 'background-commands'), { recursive: true })
    expect(
      files.reduce((sum, name) => sum + statSync(join(dataDir, 'background-commands', name)).size, 0),
    ).toBeLessThan(1.6e6)
  })

  test('refuse bad input, and one too many', async () => {
    const { session, runtime } = await setUp()
    const refused = (work, code) => expect(work).rejects.toMatchObject({ code })
    for (const bad of ['', ' \n', undefined, 'a\0b', 'é'.repeat(50_001)])
      await refused(session.startCommand(bad), 'invalid-input')
    const other = await runtime.createSession({ worktree: scratchDir() })
    for (const id of ['bg-00000000', '..', undefined, (await other.startCommand(SERVER)).id]) {
      await refused(session.stopCommand(id), 'unknown-command')
      await refused(read(session, id), 'unknown-command')
    }
    const bare = await runtime.createSession()
    await refused(bare.startCommand('true'), 'not-bound')
    expect(await bare.commands()).toEqual([])

    const starts = await Promise.allSettled(Array.from({ length: 34 }, () => session.startCommand(SERVER)))
    expect(starts.flatMap(({ reason }) => reason?.code ?? [])).toEqual(['too-many-commands', 'too-many-commands'])
    await Promise.all((await session.commands()).map(({ id }) => session.stopCommand(id)))
    for (let count = 0; count < 3; count++) await read(session, (await session.startCommand('true')).id)
    expect(await session.commands()).toHaveLength(33)
  })

  test("get the environment and the sandbox of the agent's shell, or are refused", async () => {
    const { session } = await setUp([], { tools: workspaceTools({ env: { ONE: '1', TWO: '1' } }) })
    const { id } = await session.startCommand('echo $ONE$TWO', { env: { TWO: '2' } })
    expect(await read(session, id)).toBe('12\n')

    const shellless = (await setUp([], { tools: workspaceTools({ only: ['write'] }) })).session
    await expect(shellless.startCommand('true')).rejects.toMatchObject({ code: 'no-shell' })
    expect(await read(shellless, (await shellless.startCommand('echo ok', { sandbox: false })).id)).toBe('ok\n')

    const fileSystem = new LocalFileSystemRuntime({ root: scratchDir() })
    onTestFinished(() => fileSystem.close())
    const target = { ...fileSystem.snapshotState({ worktree: scratchDir() }), owner: 'session' }
    const undecided = fileSystem.runUndo(target, 'startCommand', { script: 'true', env: {} })
    await expect(undecided).rejects.toMatchObject({ code: 'no-shell' })
  })

  test("can be found and read by the model, which cannot end the app's, and loses no output to a reader", async () => {
    const script = []
    const { session } = await setUp(() => script.shift() ?? 'done')
    const { id } = await session.startCommand(SERVER)
    const pid = await pidOf(session, id)
    const turn = async (...replies) => {
      script.push(...replies)
      const { messages } = await (await session.prompt('go', { messages: 'turn' })).result
      return callsOf(messages).map((part) => JSON.stringify(part))
    }
    const [listed, first, second, killed] = await turn(
      call('shell_output', {}),
      call('shell_output', { id }),
      call('shell_output', { id, waitMs: 1 }),
      call('shell_kill', { id }),
      call('shell', { command: 'echo mine; exec sleep 600', background: true }),
    )
    expect(listed).toContain(`${id} (started by the app, running)`)
    expect(first).toContain(`"${pid}\\n[${id} is still running]"`)
    expect(second).toContain(`"[${id} is still running]"`)
    expect(killed).toContain('you cannot end it')
    expect(isRunning(pid)).toBe(true)

    const [, own] = await session.commands()
    expect(own).toMatchObject({ startedBy: 'agent', running: true })
    expect(await read(session, own.id, {}, Boolean)).toBe('mine\n')
    await session.stopCommand(own.id)
    expect((await turn(call('shell_output', { id: own.id })))[0]).toContain(`mine\\n[${own.id} has ended]`)
  })

  bothWays('of the app', (way) => {
    test('outlive a forced stop and an undo, which leaves what they wrote', async () => {
      // The quotes keep each command from naming the other's file.
      const own = `echo agent > agent.txt; ${waitFor('a"pp".t"xt"')}`
      const script = [call('shell', { command: SERVER, background: true }), call('shell', { command: own })]
      const { session, worktree } = await setUp([...script, { text: 'on', hold: true }], way)
      const app = await session.startCommand(`echo $$; ${waitFor('a"gent".t"xt"')}; echo app > app.txt; exec sleep 600`)
      const pid = await pidOf(session, app.id)
      const run = await session.prompt('go')
      await until(run, 'text-delta')
      await session.stop('force')
      const { report } = await session.revert({ messageId: run.messageId })
      expect([report.restored, readdirSync(worktree)]).toEqual([['agent.txt'], ['app.txt']])
      expect(report.stays).toMatchObject(way.recording === 'log' ? [] : [{ path: 'app.txt', reason: 'app-command' }])
      expect(await session.commands()).toMatchObject([{ running: true }, { end: { reason: 'stopped' } }])
      expect(isRunning(pid)).toBe(true)
    })
  })

  test('end with their runtime, and are still listed by the next, after a gc and a backup', async () => {
    const { session, runtime, dataDir } = await setUp()
    const { id } = await session.startCommand(SERVER)
    const pid = await pidOf(session, id)
    await runtime.gc()
    expect((await runCli(['backup', join(scratchDir(), 'copy'), '--data-dir', dataDir])).code).toBe(0)
    const reading = read(session, id)
    await runtime.close()
    await reading
    expect(isRunning(pid)).toBe(false)
    const again = await (await startRuntime(agentWith([]), { dataDir })).openSession(session.id)
    expect(await again.commands()).toMatchObject([{ id, end: { reason: 'stopped' } }])
    expect(await pidOf(again, id)).toBe(pid)
  })

  test('are listed, read and ended in a remote workspace, and leave nothing on this side', async () => {
    const [worktree, far, dataDir] = [scratchDir(), scratchDir(), scratchDir()]
    const command = [process.execPath, ...NODE_FLAGS, BIN, 'workspace', '--root', worktree, '--data-dir', far]
    const workspace = await connectWorkspace({ command })
    onTestFinished(() => workspace.close())
    const agent = agentWith([call('shell', { command: SERVER, background: true }), 'done'], { tools: workspaceTools() })
    const runtime = await startRuntime(agent, { workspace, dataDir })
    const session = await runtime.createSession({ worktree })
    await session.startCommand(SERVER)
    await (await session.prompt('go')).result
    const commands = await session.commands()
    expect(commands).toMatchObject(['app', 'agent'].map((startedBy) => ({ startedBy, running: true })))
    const pids = await Promise.all(commands.map(({ id }) => pidOf(session, id)))
    await session.stopCommand(commands[1].id)
    expect(pids.map(isRunning)).toEqual([true, false])
    await runtime.deleteSession(session.id)
    expect([isRunning(pids[0]), readdirSync(join(far, 'background-commands'))]).toEqual([false, []])
    expect(readdirSync(dataDir)).not.toContain('background-commands')
  })

  describe('that another process holds', () => {
    async function held(command = SERVER) {
      const { session, ...rest } = await setUp()
      const host = startHost(HOLDER, { dataDir: rest.dataDir, sessionId: session.id, command })
      await host.until(({ id }) => id)
      const commands = await session.commands()
      expect(commands).toMatchObject(['app', 'agent'].map((startedBy) => ({ startedBy, running: true })))
      return { ...rest, session, host, ids: commands.map(({ id }) => id) }
    }

    test('are ended with every kind of process', async () => {
      const { session, ids } = await held(treeScript())
      for (const id of ids) {
        const pids = pidsIn(await read(session, id, {}, (text) => pidsIn(text).length === 8))
        expect(pids.filter(isRunning)).toHaveLength(8)
        expect(await session.stopCommand(id)).toMatchObject({ running: false, end: { reason: 'stopped' } })
        expect(pids.filter(isRunning)).toEqual([])
      }
    })

    test('are ended while it is suspended', async () => {
      const { session, ids, host } = await held()
      const pid = await pidOf(session, ids[0])
      // Its turn may be writing to the database, which it must not hold while it is suspended.
      await session.stop('force')
      host.child.kill('SIGSTOP')
      expect(await session.stopCommand(ids[0])).toMatchObject({ running: false })
      expect(isRunning(pid)).toBe(false)
    })

    test('are not called ended while it is suspended and their processes cannot be found', async () => {
      const { session, ids, host } = await held('exec env -i /bin/sh -c "echo $$; exec /bin/sleep 600"')
      const pid = await pidOf(session, ids[0])
      await session.stop('force')
      host.child.kill('SIGSTOP')
      await expect(session.stopCommand(ids[0])).rejects.toMatchObject({ code: 'command-not-stopped' })
      host.child.kill('SIGCONT')
      await session.stopCommand(ids[0])
      expect(isRunning(pid)).toBe(false)
    })

    test("are lost at its kill -9, and the recovery of its turn leaves this process's own", async () => {
      const { session, ids, host } = await held()
      const pids = await Promise.all(ids.map((id) => pidOf(session, id)))
      const mine = await pidOf(session, (await session.startCommand(SERVER)).id)
      const reading = read(session, ids[0])
      host.child.kill('SIGKILL')
      await host.closed
      const lost = { running: false, end: { reason: 'lost' } }
      expect(await session.commands()).toMatchObject([lost, lost, { running: true }])
      expect(await reading).toBe(`${pids[0]}\n`)
      expect(await session.status()).toEqual({ type: 'idle' })
      await expect.poll(() => pids.filter(isRunning)).toEqual([])
      expect(isRunning(mine)).toBe(true)
    })

    test('are read and ended by belay commands, and go with the session', async () => {
      const { session, runtime, dataDir, ids } = await held()
      const [app, agent] = await Promise.all(ids.map((id) => pidOf(session, id)))
      const belay = async (...args) =>
        (await runCli(['commands', ...args, '-s', session.id, '--data-dir', dataDir])).stdout
      expect(await belay()).toMatch(new RegExp(`^${ids[0]} +app +running +echo.*\n${ids[1]} +agent +running`))
      expect(await belay(ids[0])).toBe(`${app}\n`)
      expect(await belay(ids[1], '--stop')).toContain('stopped')
      expect([app, agent].map(isRunning)).toEqual([true, false])
      await session.stop('force')
      await runtime.deleteSession(session.id)
      expect([isRunning(app), readdirSync(join(dataDir, 'background-commands'))]).toEqual([false, []])
    })
  })
})
