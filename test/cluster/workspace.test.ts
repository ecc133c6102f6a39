import { describe, expect, onTestFinished, test } from 'vitest'
import { PostgresStore } from '../../src/exports/postgres.ts'
import { connectRuntime } from '../../src/exports/temporal.ts'
import { connectWorkspace } from '../../src/exports/workspace.ts'
import { shellCalls } from '../support/cli.ts'
import { canHideFarSide, farSide } from '../support/far-side.ts'
import { hasPostgres, startPostgres } from '../support/postgres.ts'
import { isRunning } from '../support/scratch.ts'
import { hasTemporal, startTemporal } from '../support/temporal.ts'
import { eventually, outcomes, startNodes } from './support.ts'

describe.skipIf(!hasPostgres || !hasTemporal || !canHideFarSide)('a cluster with a workspace', () => {
  test('any worker runs and undoes a session, also after a kill, through API nodes with and without a link', async () => {
    const far = farSide({ 'kept.txt': 'old\n' })
    const [postgres, temporal] = await Promise.all([startPostgres(), startTemporal()])
    onTestFinished(async () => void (await Promise.all([postgres.close(), temporal.close()])))
    const nodes = await startNodes(postgres.url, far.root)
    onTestFinished(() => nodes.close())
    const cluster = ['--temporal', temporal.address, '--lease-ms', '10000']
    const worker = (name) => nodes.start('worker', ...cluster, '--host-name', name, '-y', ...nodes.model, ...far.flags)
    const [first, linked, keyless] = await Promise.all([
      worker('first'),
      nodes.serve(...cluster, ...far.flags),
      nodes.serve(...cluster, '--workspace-on-workers'),
    ])

    await expect(keyless.createSession({ worktree: 'missing' })).rejects.toMatchObject({ code: 'invalid-worktree' })
    const { id, ...session } = await keyless.createSession()
    expect(session).toMatchObject({ worktree: far.root, workspace: { host: 'box' } })
    expect(session).not.toHaveProperty('home')
    const script = nodes.script(
      shellCalls('echo new >> kept.txt; echo $$ > pid; sleep 600'),
      shellCalls('hostname > next'),
    )
    const { messageId } = await keyless.prompt(id, { text: script.text })
    await eventually(() => expect(far.read('pid')).toMatch(/\n/))
    const pid = far.read('pid').trim()
    const second = await worker('second')
    first.child.kill('SIGKILL')

    expect(await outcomes(linked, id)).toEqual(['completed'])
    expect([far.read('kept.txt'), far.read('next'), isRunning(pid)]).toEqual(['old\nnew\n', 'box\n', false])
    expect((await keyless.diff(id)).map(({ file }) => file).sort()).toEqual(['kept.txt', 'next', 'pid'])
    await keyless.revert(id, { messageId })
    expect([far.read('kept.txt'), far.read('next')]).toEqual(['old\n', undefined])
    await linked.unrevert(id)
    expect(far.read('kept.txt')).toBe('old\nnew\n')

    const store = new PostgresStore(postgres.url)
    onTestFinished(() => store.close())
    const workspace = await connectWorkspace({ command: far.command })
    onTestFinished(() => workspace.close())
    const runtime = await connectRuntime({ store, address: temporal.address, workspace })
    onTestFinished(() => runtime.close())
    const opened = await runtime.openSession(id)
    // Only a far side that a worker has started has this variable.
    const command = await opened.startCommand('echo "$(hostname) $BELAY_DATA_DIR" > served; sleep 600')
    await eventually(() => expect(far.read('served')).toBe(`box ${nodes.env.BELAY_DATA_DIR}\n`))
    expect(await keyless.stopCommand(id, command.id)).toMatchObject({ running: false })

    second.child.kill('SIGKILL')
    await expect(keyless.trash(id)).rejects.toMatchObject({ status: 503, code: 'workspace-unreachable' })
    expect(far.decoyFiles().filter((name) => name !== 'data')).toEqual([])
  })
})
