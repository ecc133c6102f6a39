import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { coordinate } from '../../src/exports/core.ts'
import { isolate, spawn, workspaceTools } from '../../src/exports/tools.ts'
import { agentWith, calling, callOf, tool, until } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { LONG_GRACE_MS } from './patience.ts'

test('a phase that fails ends the background commands that its sub-agents started', async () => {
  const worktree = scratchDir()
  const shell = (command, background) => ({ calls: [{ name: 'shell', args: { command, background } }] })
  const script = [
    shell('echo $$ > pid; exec sleep 60', true),
    shell('until test -s pid; do sleep 0.01; done'),
    'started',
  ]
  const running = () => isRunning(Number(readFileSync(join(worktree, 'pid'), 'utf8')))
  const states = []
  async function run() {
    await agentWith(script, { tools: workspaceTools() }).run('go').result
    states.push(running())
    throw new Error('no good')
  }
  const phases = tool('phases', () => coordinate([{ name: 'only', run }]).then(() => void states.push(running())))
  await agentWith([calling('phases'), 'done'], { tools: [phases] }).run('go', { worktree }).result
  expect(states).toEqual([true, false])
})

test("spawn takes its options in Node's other place too, and its own signal ends the whole tree", async () => {
  const controller = new AbortController()
  const child = spawn('setsid sleep 60 & echo $!; wait', { shell: true, signal: controller.signal })
  const pid = Number(await once(child.stdout, 'data'))
  controller.abort()
  expect([(await child.ended).interrupted, isRunning(pid)]).toEqual([true, false])
})

test('an isolated tool reports progress from inside a busy loop', async () => {
  const source = `export default { name: 'busy', description: '', parameters: { type: 'object' },
    execute(_, { update }) { update('x'.repeat(400_000)); while (true); } }`
  const busy = await isolate(join(scratchDir({ 'busy.mjs': source }), 'busy.mjs'))
  const run = agentWith([calling('busy')], { tools: [busy], graceMs: LONG_GRACE_MS }).run('go')
  expect((await until(run, 'tool-update')).progress).toHaveLength(400_000)
  run.stop('force')
  expect(callOf(await run.result, 'busy').status).toBe('aborted')
})
