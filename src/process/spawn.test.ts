import { once } from 'node:events'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isRunning, scratchDir } from '../../test/support/scratch.ts'
import { runIn, Scope } from '../scope/index.ts'
import { spawn } from './index.ts'

async function started(scope, script) {
  const child = runIn(scope, () => spawn('sh', ['-c', script]))
  const [line] = await once(child.stdout, 'data')
  return { child, line: String(line).trim() }
}

test('a process works outside any scope', async () => {
  const end = await spawn('sh', ['-c', 'exit 4']).ended
  expect(end).toEqual({ exitCode: 4, signal: null, interrupted: false, leftovers: [], survivors: [] })
})

test('a scope closes only when its processes and their children are gone, and spares the others', async () => {
  const [scope, other] = [new Scope({ graceMs: 200 }), new Scope()]
  const { child, line } = await started(scope, 'trap "" TERM; sleep 60 & echo $!; wait')
  const bystander = await started(other, 'echo $$; exec sleep 60')
  await scope.close()
  expect([child.pid, line, bystander.line].map(isRunning)).toEqual([false, false, true])
  expect(await child.ended).toMatchObject({ signal: 'SIGKILL', interrupted: true })
  await other.close()
})

test.each(['graceful', 'auto'])('a %s stop lets a process finish', async (mode) => {
  const scope = new Scope()
  const { child } = await started(scope, 'echo ready; read line')
  scope.stop(mode, { source: 'user' })
  child.stdin.end('go\n')
  expect(await child.ended).toMatchObject({ exitCode: 0, interrupted: false })
})

test('a timeout ends a process', async () => {
  const scope = new Scope()
  const child = runIn(scope, () => spawn('sleep', ['60']))
  scope.stopAfter(1)
  expect(await child.ended).toMatchObject({ signal: 'SIGTERM', interrupted: true })
})

test('a call that has ended can start no process', async () => {
  const scope = new Scope()
  await scope.close()
  expect(() => runIn(scope, () => spawn('true'))).toThrow('has ended')
})

test('a signal that is none is refused before anything starts', () => {
  // Had it tried, it would have failed for the NUL.
  expect(() => spawn('no\0program', { signal: new AbortController() })).toThrow('must be an AbortSignal')
})

test('a failure to start names the program and the folder', async () => {
  await expect(spawn('no-such-program').ended).rejects.toThrow('Could not start no-such-program')
  const cwd = join(scratchDir({ file: '' }), 'file')
  await expect(async () => spawn('true', [], { cwd }).ended).rejects.toThrow(`Could not start true in ${cwd}`)
})
