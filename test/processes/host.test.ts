import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { describe, expect, onTestFinished, test } from 'vitest'
import { killProcessesOf, spawn as ownedSpawn } from '../../src/process/index.ts'
import { runIn, Scope } from '../../src/scope/index.ts'
import { alive, KINDS, pidsIn, printed, treeScript, watchdogOf } from './tree.ts'

const HOST = `
  import { Agent } from 'belay-agent'
  import { scriptedModel } from 'belay-agent/testing'
  import { workspaceTools } from 'belay-agent/tools'
  process.stdin.on('data', () => process.exit()).unref()
  const model = scriptedModel([{ calls: [{ name: 'shell', args: { command: process.argv[1] } }] }, 'Done'])
  const run = new Agent({ model, tools: workspaceTools() }).run('Go')
  console.log(run.id)
  for await (const event of run) if (event.type === 'tool-update') process.stdout.write(event.progress)`

async function startHost({ script = treeScript(), count = 8, start = spawn } = {}) {
  const host = start(process.execPath, ['--input-type=module', '-e', HOST, script], { detached: true })
  onTestFinished(() => host.kill('SIGKILL'))
  const output = await printed(host.stdout, count)
  const watchdog = Number(watchdogOf(host.pid))
  expect(watchdog).toBeGreaterThan(0)
  return { host, watchdog, pids: pidsIn(output), runId: output.split('\n')[0] }
}

const allEnd = (pids) => expect.poll(() => pids.filter(alive)).toEqual([])

describe.runIf(process.platform === 'linux')('the watchdog', () => {
  test.each([
    ['calls process.exit()', (host) => host.stdin.write('exit')],
    ['is killed', (host) => host.kill('SIGKILL')],
    ['is killed with its group', (host) => process.kill(-host.pid, 'SIGKILL')],
    ['dies of Ctrl+C', (host) => process.kill(-host.pid, 'SIGINT')],
  ])('ends all eight kinds of descendant, then itself, when the host %s', async (_, end) => {
    const { host, watchdog, pids } = await startHost()
    end(host)
    await allEnd([...pids, watchdog])
  })

  test("ends a group member that has no marker, and spares another host's processes", async () => {
    const script = treeScript([`env -i sh -c "trap '' TERM; $leaf" bare`])
    const [doomed, other] = await Promise.all([startHost({ script, count: 1 }), startHost({ script, count: 1 })])
    doomed.host.kill('SIGKILL')
    await allEnd([...doomed.pids, doomed.watchdog])
    expect(other.pids.map(alive)).toEqual([true])
  })

  test('is replaced if it dies', async () => {
    const { host, watchdog, pids } = await startHost()
    process.kill(watchdog, 'SIGKILL')
    await expect.poll(() => Number(watchdogOf(host.pid) ?? watchdog)).not.toBe(watchdog)
    host.kill('SIGKILL')
    await allEnd(pids)
  })

  test('keeps no host alive, and leaves with it', async () => {
    const { host, watchdog, pids } = await startHost({ script: treeScript([KINDS.plain]), count: 1 })
    process.kill(pids[0])
    expect(await once(host, 'close')).toEqual([0, null])
    await allEnd([watchdog])
  })
})

describe.runIf(process.platform === 'linux')('with its host and watchdog out of action', () => {
  function freeze({ host, watchdog }) {
    process.kill(watchdog, 'SIGSTOP')
    onTestFinished(() => process.kill(watchdog, 'SIGKILL'))
    host.kill('SIGSTOP')
  }

  test("another process ends a run's descendants by its id, and no other run's", async () => {
    const [crashed, other] = await Promise.all([startHost(), startHost()])
    freeze(crashed)
    await killProcessesOf(crashed.runId, 100)
    expect(crashed.pids.filter(alive)).toEqual([])
    expect(other.pids.filter(alive)).toHaveLength(8)
  })

  test('what a nested host started ends with the outer call', async () => {
    const scope = new Scope({ graceMs: 200 })
    const inner = await startHost({ start: (...args) => runIn(scope, () => ownedSpawn(...args)) })
    freeze(inner)
    scope.stop('force', { source: 'user' })
    await inner.host.ended
    expect(inner.pids.filter(alive)).toEqual([])
  })
})
