import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isolate } from '../../src/exports/tools.ts'
import { loaderFlags } from '../../src/process/isolate/node-flags.ts'
import { agentWith, callOf } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { LONG_GRACE_MS } from './patience.ts'
import { reported } from './tree.ts'

const url = new URL('./isolated-tool.mjs', import.meta.url)
const work = await isolate(url)

function start(action, runOptions, options) {
  const script = [{ calls: [{ name: 'work', callId: 'work', args: { action } }] }, 'Done']
  return agentWith(script, { tools: [work], ...options }).run('Go', runOptions)
}

test('an isolated tool keeps its declarations, and answers from another process', async () => {
  expect([work.readOnly({ action: 'answer' }), work.readOnly({ action: 'spin' })]).toEqual([true, false])
  const result = await start('answer', { context: { user: 'Ada' } }).result
  const { status, content, details } = callOf(result, 'work')
  expect([status, content, result.text]).toEqual(['succeeded', 'Hello Ada', ''])
  expect(isRunning(details.pid)).toBe(false)
})

test('a stop kills a busy loop, whose progress came through', async () => {
  const run = start('spin', {}, { graceMs: LONG_GRACE_MS })
  const [pid] = await reported(run, 1)
  run.stop('force')
  expect(callOf(await run.result, 'work').status).toBe('aborted')
  expect(isRunning(pid)).toBe(false)
})

test('a tool that heeds its signal keeps its result, and cleans up', async () => {
  const worktree = scratchDir()
  const run = start('heed', { worktree }, { graceMs: 120_000 })
  await reported(run, 1)
  run.stop('force')
  expect(callOf(await run.result, 'work')).toMatchObject({ status: 'succeeded', content: 'Best so far' })
  expect(existsSync(join(worktree, 'cleaned'))).toBe(true)
})

test.each([
  ['fail', 'No solution'],
  ['crash', 'JSON'],
  ['exit', 'exited with code 7'],
  ['answer', 'context cannot be copied'],
])('the action %s fails its call with "%s"', async (action, message) => {
  const result = await start(action, { context: { query() {} } }).result
  expect(callOf(result, 'work')).toMatchObject({ status: 'failed', content: expect.stringContaining(message) })
  expect(result.status).toBe('completed')
})

test('mistakes in its use are named', async () => {
  expect(() => agentWith([], { tools: [isolate(url)] })).toThrow('await isolate')
  await expect(isolate('./tool.js')).rejects.toThrow('import.meta.url')
  await expect(isolate('node:os')).rejects.toThrow('exports no tool')
  await expect(isolate(join(scratchDir(), 'gone.js'))).rejects.toThrow('Could not load')
})

test("the built package loads a TypeScript tool with the host's loader, and none of its other flags", () => {
  const dir = scratchDir({ 'tool.mts': `enum Unerasable {}\nexport { default } from '${url}'` })
  const program = `
    import { isolate } from 'belay-agent/tools'
    const tool = await isolate(process.argv[1])
    console.log((await tool.execute({ action: 'flags' }, { update() {} })).content)`
  const args = ['--import', 'tsx', '--input-type=module', '-e', program, join(dir, 'tool.mts')]
  const env = { ...process.env, NODE_OPTIONS: '--title=host' }
  expect(JSON.parse(execFileSync(process.execPath, args, { env }))).toEqual([['--import=tsx'], null])
})

test('only the flags that load modules are passed on', () => {
  const flags = loaderFlags(['--inspect-brk=9229', '--watch', '-C', 'dev', '--test'], '--inspect -r "/a b/pnp.cjs"')
  expect(flags).toEqual(['--require=/a b/pnp.cjs', '--conditions=dev'])
})
