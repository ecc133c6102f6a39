import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isRunning, scratchDir } from '../../test/support/scratch.ts'
import { isolate } from '../process/index.ts'
import { workspaceTools } from './index.ts'

const REASON = new Error('Stopped by the caller')

/** Calls a tool as another framework would: with a context of its own, and in no scope of Belay's. */
function call(tool, args, worktree, signal, update = (_) => {}) {
  const ctx = { callId: 'call', signal, update, defer() {}, context: {}, worktree, sessionId: undefined }
  return tool.execute(tool.parameters.parse?.(args) ?? args, ctx)
}

const named = (name) => workspaceTools().find((tool) => tool.name === name)

test("the context's signal ends a command and all that it started", async () => {
  const controller = new AbortController()
  let pid: number
  const running = call(
    named('shell'),
    { command: 'sleep 600 & echo $!; wait' },
    scratchDir(),
    controller.signal,
    (text) => {
      pid = Number(text)
      controller.abort(REASON)
    },
  )
  await expect(running).rejects.toBe(REASON)
  expect([pid > 0, isRunning(pid)]).toEqual([true, false])
})

test("the context's signal ends an isolated tool in a busy loop", async () => {
  const code = `export default { name: 'spin', description: 'Spins', parameters: { type: 'object' },
    execute(_, ctx) { ctx.update(process.pid); for (;;); } }`
  const worktree = scratchDir({ 'spin.mjs': code })
  const controller = new AbortController()
  let pid: number
  const running = call(await isolate(join(worktree, 'spin.mjs')), {}, worktree, controller.signal, (told) => {
    pid = told
    controller.abort(REASON)
  })
  await expect(running).rejects.toBe(REASON)
  expect([pid > 0, isRunning(pid)]).toEqual([true, false])
})

test.each([
  ['read', { path: 'a' }],
  ['write', { path: 'folder/b', content: 'new' }],
  ['edit', { path: 'a', oldText: 'old', newText: 'new' }],
  ['glob', { pattern: '*' }],
  ['grep', { pattern: 'old' }],
  ['shell', { command: 'echo new > a' }],
])('%s does nothing once the signal has fired', async (name, args) => {
  const worktree = scratchDir({ a: 'old' })
  await expect(call(named(name), args, worktree, AbortSignal.abort(REASON))).rejects.toBe(REASON)
  expect([readdirSync(worktree), readFileSync(join(worktree, 'a'), 'utf8')]).toEqual([['a'], 'old'])
})
