import { spawn as nodeSpawn } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { spawn, workspaceTools } from '../../src/exports/tools.ts'
import { runIn, Scope } from '../../src/scope/index.ts'
import { agentWith, callOf, latch, tool } from '../support/runs.ts'
import { LONG_GRACE_MS } from './patience.ts'
import { alive, KINDS, mentioning, pidsIn, printed, reported, treeScript } from './tree.ts'

const shell = (args) => ({ name: 'shell', callId: 'tree', args: { command: treeScript(), ...args } })
const start = (calls, tools = []) =>
  agentWith([{ calls }, 'Done'], { tools: [...workspaceTools(), ...tools], graceMs: LONG_GRACE_MS }).run('Go')

describe.runIf(process.platform === 'linux')('none of eight kinds of descendant outlives', () => {
  test('a forced stop, which spares another run and an unrelated process', async () => {
    const bystander = nodeSpawn('sleep', ['300'])
    onTestFinished(() => bystander.kill())
    const runs = [start([shell()]), start([shell()])]
    const [first, second] = await Promise.all(runs.map((run) => reported(run)))
    runs[0].stop('force')
    expect(callOf(await runs[0].result, 'tree').status).toBe('aborted')
    expect(first.filter(alive)).toEqual([])
    expect(second.filter(alive)).toHaveLength(8)
    runs[1].stop('force')
    await runs[1].result
    expect(second.filter(alive)).toEqual([])
    expect(alive(bystander.pid)).toBe(true)
  })

  test('a timeout', async () => {
    const scope = new Scope({ graceMs: 200 })
    const child = runIn(scope, () => spawn('sh', ['-c', treeScript()], { env: { PATH: process.env.PATH } }))
    const output = await printed(child.stdout)
    scope.stopAfter(1)
    expect(await child.ended).toMatchObject({ interrupted: true, survivors: [] })
    expect(pidsIn(output).map(alive)).toEqual(Array(8).fill(false))
  })

  test("a sibling's failure", async () => {
    const { open, opened } = latch()
    const failing = tool('failing', () => opened.then(() => ({ content: 'No', isError: true })))
    const run = start([shell({ parallel: true }), { name: 'failing' }], [failing])
    const pids = await reported(run)
    open()
    expect(callOf(await run.result, 'tree').status).toBe('aborted')
    expect(pids.filter(alive)).toEqual([])
  })

  test('the end of the command, whose result names them', async () => {
    const { plain, ...others } = KINDS
    const run = start([shell({ command: treeScript([...Object.values(others), `{ ${plain}; } &`]) })])
    const pids = await reported(run)
    const { status, content } = callOf(await run.result, 'tree')
    expect([status, content]).toEqual(['succeeded', expect.stringMatching(/killed: .*sleep.*set background/)])
    expect(pids.filter(alive)).toEqual([])
  })

  test('the end of a call that spawned them and did not wait', async () => {
    let output = ''
    const careless = tool('careless', async () => {
      output = await printed(spawn('sh', ['-c', treeScript()]).stdout)
      return 'Started'
    })
    await start([{ name: 'careless' }], [careless]).result
    expect(pidsIn(output).map(alive)).toEqual(Array(8).fill(false))
  })
})

describe.runIf(process.platform === 'linux')('a stop at any instant leaves nothing of', () => {
  test.each([
    ['a command that is starting', 'setsid sleep $0 & sleep $0'],
    ['a loop that forks', 'for i in $(seq 200); do setsid sleep $0 & done; wait'],
    ['a deaf loop outside the group', `setsid sh -c 'trap "" TERM; for i in $(seq 200); do setsid sleep $0 & done' $0`],
    [
      'a chain in which each starts the next and exits',
      `export hop='[ $1 -lt 300 ] && setsid sh -c "$hop" $0 $(($1 + 1)) &'; sh -c "$hop" $0 0; sleep $0`,
    ],
  ])('%s', async (_, script) => {
    const stopAfter = async (ms) => {
      const [scope, seconds] = [new Scope({ graceMs: 40 }), `30.${randomInt(1e9, 1e10)}`]
      const child = runIn(scope, () => spawn('sh', ['-c', script, seconds]))
      // The pipe closes only when the last process that inherited it has gone.
      const closed = once(child.stdout.resume(), 'close')
      if (ms === 0) scope.stop('force', { source: 'user' })
      else scope.stopAfter(ms)
      await child.ended
      expect(mentioning(seconds)).toEqual([])
      await closed
    }
    await fc.assert(fc.asyncProperty(fc.nat(30), stopAfter), { seed: 1, numRuns: 8, examples: [[0]] })
  })
})

test.runIf(process.platform === 'linux')('a descendant outside the group gets one SIGTERM to clean up on', async () => {
  const scope = new Scope({ graceMs: LONG_GRACE_MS })
  const stray = `trap "echo term" TERM; echo ready; while :; do sleep 0.01; done`
  const child = runIn(scope, () => spawn('sh', ['-c', 'setsid sh -c "$0" & wait', stray]))
  let output = ''
  child.stdout.on('data', (text) => {
    output += text
    scope.stop('force', { source: 'user' })
  })
  await once(child, 'close')
  expect(output).toBe('ready\nterm\n')
})

test.runIf(process.platform === 'linux')('without /proc, the group still ends', async () => {
  vi.resetModules()
  vi.doMock('../../src/process/table.ts', () => ({ HAS_TABLE: false }))
  onTestFinished(() => vi.doUnmock('../../src/process/table.ts'))
  const fresh = { ...(await import('../../src/process/index.ts')), ...(await import('../../src/scope/index.ts')) }
  const scope = new fresh.Scope({ graceMs: 100 })
  const script = treeScript([KINDS.ampersand, KINDS.nohup, KINDS.trapper, KINDS.orphan, KINDS.plain])
  const child = fresh.runIn(scope, () => fresh.spawn('sh', ['-c', script]))
  const output = await printed(child.stdout, 5)
  scope.stopAfter(1)
  await child.ended
  expect(pidsIn(output).map(alive)).toEqual(Array(5).fill(false))
})
