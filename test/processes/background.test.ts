import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { OUTPUT_LIMIT } from '../../src/executor/index.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { killProcessesOf } from '../../src/process/index.ts'
import { OWNERSHIP, Scope } from '../../src/scope/index.ts'
import { agentWith, latch } from '../support/runs.ts'
import { callTool, scratchDir } from '../support/scratch.ts'
import { LONG_GRACE_MS } from './patience.ts'
import { alive, KINDS, pidsIn, treeScript } from './tree.ts'

const tools = Object.fromEntries(workspaceTools().map((tool) => [tool.name, tool]))
const ONE = treeScript([KINDS.plain])

function session() {
  const owner = new Scope({ graceMs: 200 })
  onTestFinished(() => owner.close())
  return owner
}

/** A run as a session makes it, whose calls the test makes itself. */
function runOf(owner) {
  const scope = new Scope({ parent: owner })
  const id = crypto.randomUUID()
  OWNERSHIP.set(scope, { runId: id, run: scope, starters: [scope], owner })
  const call = (name, args, cwd = '.') => callTool(tools[name], cwd, args, { scope: new Scope({ parent: scope }) })
  const start = async (command, args) => (await call('shell', { command, background: true, ...args })).details.id
  async function readUntil(id, done) {
    let output = ''
    while (!done(output)) output += `${(await call('shell_output', { id, waitMs: 60_000 })).content}\n`
    return output
  }
  async function serve(script, count) {
    const id = await start(script)
    return { id, pids: pidsIn(await readUntil(id, (output) => pidsIn(output).length === count)) }
  }
  return { id, scope, call, start, readUntil, serve }
}

describe.runIf(process.platform === 'linux')('a background command', () => {
  test('outlives its run, and a later run reads and ends it and nothing else', async () => {
    const owner = session()
    const first = runOf(owner)
    const [tree, other] = [await first.serve(treeScript(), 8), await first.serve(ONE, 1)]
    first.scope.stop('auto', { source: 'user' })
    await first.scope.close()
    first.scope.stop('force', { source: 'user' })
    const later = runOf(owner)
    expect((await later.call('shell_output', { id: tree.id })).content).toBe(`[${tree.id} is still running]`)
    expect(tree.pids.filter(alive)).toHaveLength(8)
    expect((await later.call('shell_kill', { id: tree.id })).details.running).toBe(false)
    expect([...tree.pids, ...other.pids].filter(alive)).toEqual(other.pids)
    await owner.close()
    expect(other.pids.filter(alive)).toEqual([])
  })

  test("ends before its forced run does, while an earlier run's goes on", async () => {
    const owner = session()
    const [earlier, run] = [runOf(owner), runOf(owner)]
    const kept = await earlier.serve(ONE, 1)
    await earlier.scope.close()
    const { pids } = await run.serve(treeScript(), 8)
    run.scope.stop('force', { source: 'user' })
    expect(await run.scope.close()).toEqual([])
    expect([...pids, ...kept.pids].filter(alive)).toEqual(kept.pids)
  })

  test('ends with a run that has no session', async () => {
    const { open, opened } = latch()
    const agent = agentWith(
      ({ prompt }) => {
        const said = JSON.stringify(prompt.filter(({ role }) => role === 'tool')).replace(/\\n|"/g, '\n')
        const [id] = said.match(/bg-\w+/) ?? []
        if (!id) return { calls: [{ name: 'shell', args: { command: treeScript(), background: true } }] }
        if (pidsIn(said).length < 8) return { calls: [{ name: 'shell_output', args: { id, waitMs: 60_000 } }] }
        open(pidsIn(said).filter(alive))
        return 'Done'
      },
      { tools: workspaceTools(), graceMs: LONG_GRACE_MS },
    )
    expect((await agent.run('Go').result).status).toBe('completed')
    expect((await opened).map(alive)).toEqual(Array(8).fill(false))
  })

  test("carries its run's marker", async () => {
    const run = runOf(session())
    const { pids } = await run.serve(ONE, 1)
    await killProcessesOf(run.id, 200)
    expect(pids.filter(alive)).toEqual([])
  })

  test('reports its exit code or its timeout, without failing the call that asks', async () => {
    const run = runOf(session())
    const id = await run.start('echo bye; exit 3')
    expect(await run.readUntil(id, (text) => text.includes('has ended'))).toMatch(/^bye\n.*\[Exit code 3\]\n$/s)
    expect(await run.call('shell_kill', { id })).toEqual({
      content: `[${id} has ended]\n[Exit code 3]`,
      details: { id, running: false, exitCode: 3 },
    })
    const slow = await run.start('sleep 300', { timeoutMs: 200 })
    expect((await run.call('shell_output', { id: slow, waitMs: 60_000 })).content).toContain('timed out')
  })

  test('keeps a bounded amount of unread output', async () => {
    const run = runOf(session())
    const printed = join(scratchDir(), 'printed')
    const id = await run.start(`seq 500000; touch '${printed}'`)
    await expect.poll(() => existsSync(printed)).toBe(true)
    const { content } = await run.call('shell_output', { id })
    expect(content).toMatch(/^1\n2\n.*characters omitted/s)
    expect(content.length).toBeLessThan(OUTPUT_LIMIT)
  })

  test('is waited for only until a stop', async () => {
    const run = runOf(session())
    const id = await run.start('sleep 300')
    const waiting = run.call('shell_output', { id, waitMs: 600_000 })
    run.scope.stop('graceful', { source: 'user' })
    expect((await waiting).details.running).toBe(true)
  })

  test('is unknown to another owner, and says why it cannot start', async () => {
    const run = runOf(session())
    const id = await run.start('sleep 300')
    await expect(runOf(session()).call('shell_kill', { id })).rejects.toThrow('Running now: none')
    await expect(run.call('shell_output', { id: 'typo' })).rejects.toThrow(`Running now: ${id} (sleep 300)`)
    const args = { command: 'true', background: true }
    await expect(run.call('shell', args, '/no/such/folder')).rejects.toMatchObject({ code: 'spawn-failed' })
    await expect(callTool(tools.shell, '.', args)).rejects.toMatchObject({ code: 'no-run' })
  })
})
