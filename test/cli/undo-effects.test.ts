import { execFileSync } from 'node:child_process'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runCli, startCli } from '../support/cli.ts'
import { scratchDir } from '../support/scratch.ts'

const AGENT = `
import { appendFileSync, existsSync } from 'node:fs'
import { setTimeout } from 'node:timers/promises'
import { Agent } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
const at = (name) => new URL(name, import.meta.url)
const tool = (name, more) => ({ name, description: name, parameters: { type: 'object' }, execute: () => 'ok', ...more })
function undo({ args }, { signal }) {
  if (existsSync(at('slow-' + args.n))) {
    console.log('Waiting for the bank')
    return setTimeout(600_000, undefined, { signal })
  }
  if (existsSync(at('closed-' + args.n))) throw new Error('The bank is closed')
  appendFileSync(at('undone'), String(args.n))
}
const calls = [1, 2, 3].map((n) => ({ name: 'pay', args: { n } }))
export default new Agent({
  model: scriptedModel([{ calls: [...calls, { name: 'mail' }] }, 'Done.']),
  tools: [tool('pay', { undo }), tool('mail', { irreversible: true })],
})`

test('belay undo compensates only with --agent, and retries or skips what fails', async () => {
  const home = scratchDir({ 'agent.mjs': AGENT, undone: '', 'closed-2': '', 'closed-1': '' })
  const options = { cwd: scratchDir(), env: { BELAY_DATA_DIR: scratchDir() } }
  const agent = ['--agent', join(home, 'agent.mjs')]
  const belay = (...args) => runCli(args, options)
  const undone = () => readFileSync(join(home, 'undone'), 'utf8')
  expect((await belay('run', '--yes', ...agent, 'Pay')).code).toBe(0)

  expect(await belay('undo')).toMatchObject({ code: 1, stderr: expect.stringMatching(/--agent.*--no-effects/s) })
  expect((await belay('undo', '--no-effects')).stdout).toMatch(/stays +The call pay \{"n":3\} stays/)
  await belay('redo')
  expect(await belay('undo', ...agent)).toMatchObject({ code: 1, stderr: expect.stringMatching(/closed.*--retry/s) })
  rmSync(join(home, 'closed-2'))
  expect([(await belay('undo', '--retry')).code, undone()]).toEqual([1, '3'])
  expect([(await belay('undo', '--retry', ...agent)).code, undone()]).toEqual([1, '32'])
  writeFileSync(join(home, 'undone'), '')
  const { code, stdout } = await belay('undo', '--skip', ...agent)
  expect([code, undone()]).toEqual([0, ''])
  expect(stdout).toMatch(
    /^Partly undone: Pay\n +stays +The call pay \{"n":1\}.*stays +The call mail.*undone +The call pay/s,
  )
})

test('belay undo --outside finishes an undo without the compensations that were declined or are done', async () => {
  const source = AGENT.replace("{ name: 'mail' }", "{ name: 'shell', args: { command: 'echo new > ../lock' } }")
    .replace("tool('mail', { irreversible: true })", '...workspaceTools()')
    .replace('\n', "\nimport { workspaceTools } from 'belay-agent/tools'\n")
  const home = scratchDir({ 'agent.mjs': source, undone: '' })
  const repository = scratchDir({ lock: 'old\n', 'app/a': '' })
  execFileSync('git', ['init', '-q'], { cwd: repository })
  const options = { cwd: join(repository, 'app'), env: { BELAY_DATA_DIR: scratchDir() } }
  const belay = (...args) => runCli([...args, '--agent', join(home, 'agent.mjs')], options)
  const state = () => [join(repository, 'lock'), join(home, 'undone')].map((path) => readFileSync(path, 'utf8'))
  await belay('run', '--yes', 'Pay')

  expect((await belay('undo', '--no-effects')).stdout).toContain('belay undo --outside')
  await belay('undo', '--outside')
  expect(state()).toEqual(['old\n', ''])

  await belay('redo')
  await belay('undo')
  expect((await belay('undo', '--outside')).stdout).toMatch(/^Undone: Pay/)
  expect(state()).toEqual(['old\n', '321'])
})

test('Ctrl+C stops a compensation and names it, so that it can be skipped without running again', async () => {
  const home = scratchDir({ 'agent.mjs': AGENT, undone: '', 'slow-2': '' })
  const options = { cwd: scratchDir(), env: { BELAY_DATA_DIR: scratchDir() } }
  const agent = ['--agent', join(home, 'agent.mjs')]
  await runCli(['run', '--yes', ...agent, 'Pay'], options)
  const undoing = startCli(['undo', ...agent], options)
  await undoing.printed('Waiting for the bank')
  undoing.child.kill('SIGINT')
  expect((await undoing.ended).stderr).toMatch(/stopped at the call pay \{"n":2\}.*--skip/s)
  rmSync(join(home, 'slow-2'))
  const { code } = await runCli(['undo', '--skip', ...agent], options)
  expect([code, readFileSync(join(home, 'undone'), 'utf8')]).toEqual([0, '31'])
})

test('after kill -9, --skip does not skip a later call that has only just failed', async () => {
  const home = scratchDir({ 'agent.mjs': AGENT, undone: '', 'slow-2': '', 'closed-1': '' })
  const options = { cwd: scratchDir(), env: { BELAY_DATA_DIR: scratchDir() } }
  const agent = ['--agent', join(home, 'agent.mjs')]
  await runCli(['run', '--yes', ...agent, 'Pay'], options)
  const undoing = startCli(['undo', ...agent], options)
  await undoing.printed('Waiting for the bank')
  undoing.child.kill('SIGKILL')
  await undoing.ended
  rmSync(join(home, 'slow-2'))
  const first = await runCli(['undo', '--skip', ...agent], options)
  expect(first).toMatchObject({ code: 1, stderr: expect.stringMatching(/Nothing was skipped.*pay \{"n":1\}/s) })
  expect((await runCli(['undo', '--skip', ...agent], options)).stdout).toMatch(/stays +The call pay \{"n":1\}/)
})
