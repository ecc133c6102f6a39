import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, readdirSync, rmSync, watch, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { LocalFileSystemRuntime } from '../../src/exports/snapshot.ts'
import { runGit } from '../../src/snapshot/git/command.ts'
import { Repository } from '../../src/snapshot/repository/repository.ts'
import { ThreadPool } from '../../src/snapshot/worker/pool.ts'
import { commandAgent, textIn, turn, undoLast } from '../backup/support.ts'
import { runCli } from '../support/cli.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { COMMIT, pathsOf, setUp, shell } from './support.ts'

const hasProc = existsSync('/proc/self/stat')
const CLAIMS = new URL('../../dist/snapshot/repository/claims.js', import.meta.url).href

/** Another process, which takes a claim and then runs `code`. By default it suspends itself. */
async function holdClaim(path, purpose, code = `process.kill(process.pid, 'SIGSTOP')`) {
  const program = `import { PATIENCE as patience, withClaim } from '${CLAIMS}'
    withClaim({ path: ${JSON.stringify(path)}, threadId: 't', patience }, '${purpose}', () => { console.log(); ${code} })`
  const child = spawn(process.execPath, ['--input-type=module', '-e', program], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  await once(child.stdout, 'data')
  return child
}

/** A checkout in which git blocks, since its config is a pipe. `blocked` resolves once it has. */
function stuckCheckout(options) {
  const stuck = setUp(`echo '*.log' > .gitignore; touch a.log; ${COMMIT}; rm .git/config; mkfifo .git/config`, options)
  const pipe = join(stuck.worktree, '.git/config')
  const blocked = open(pipe, 'w')
  async function free() {
    rmSync(pipe, { force: true })
    await (await blocked).close()
  }
  onTestFinished(free)
  return { ...stuck, blocked, free }
}

function warnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  onTestFinished(() => spy.mockRestore())
  return () => spy.mock.calls.map(([text]) => text)
}

test.skipIf(!hasProc)('a suspended pruner is named in its own worktree, and changes nothing in another', async () => {
  const warned = warnings()
  const [dataDir, held, other] = [scratchDir(), scratchDir({ a: '1\n' }), scratchDir({ a: '1\n' })]
  const runtime = await startRuntime(commandAgent(), { dataDir })
  const [first, second] = await Promise.all([held, other].map((worktree) => runtime.createSession({ worktree })))
  await turn(first, 'echo 2 > a')
  const [name] = readdirSync(join(dataDir, 'snapshots'))
  const repository = join(dataDir, 'snapshots', name)
  const holder = await holdClaim(repository, 'prune')
  const naming = expect.stringContaining(`which is suspended. Resume it with fg or kill -CONT ${holder.pid}`)

  const [uncovered, covered] = await Promise.all([turn(first, 'echo 3 > a; git init -q'), turn(second, 'echo 2 > a')])
  expect(uncovered.uncovered).toContainEqual({ reason: 'snapshot-failed', message: naming })
  expect([covered.status, covered.uncovered]).toEqual(['completed', undefined])
  await undoLast(second)
  expect(textIn(other, 'a')).toBe('1\n')
  const messageId = (await first.messages())[0].id
  await expect(first.revert({ messageId })).rejects.toMatchObject({ code: 'snapshot-busy', message: naming })
  expect((await runtime.gc()).failed).toEqual([{ repository, code: 'snapshot-busy', message: naming }])
  await runtime.deleteSession(first.id)
  expect(warned().at(-1)).toEqual(naming)
  expect(readdirSync(join(repository, 'refs/pins'))).toEqual([])
  await runtime.close()
})

test.skipIf(!hasProc)('a suspended user of a store holds up only its pruning', async () => {
  warnings()
  const { call, undo, snapshots, state } = setUp('echo a > a')
  await call('echo b > a')
  const holder = await holdClaim(state.repository, 'use')
  const [{ failed }, patch] = await Promise.all([snapshots.gc(), call('echo c > a')])
  expect(failed).toMatchObject([{ code: 'snapshot-busy', message: expect.stringContaining(`${holder.pid}`) }])
  holder.kill('SIGCONT')
  await once(holder, 'exit')
  expect(await snapshots.gc()).not.toHaveProperty('failed')
  expect(await undo([patch])).toMatchObject({ restored: ['a'] })
})

test('a claim whose process runs and never lets go is given up on too', async () => {
  const repository = new Repository(scratchDir(), 'thread', { suspendedMs: 0, runningMs: 100 })
  repository.use(() => {})
  const holder = await holdClaim(repository.path, 'prune', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0)')
  expect(() => repository.use(() => {})).toThrow(new RegExp(`held by process ${holder.pid}.*Let it finish`))
})

test('a thread that waits to set up a new store goes on as soon as another has', async () => {
  const { state, tracker } = setUp()
  const claims = join(state.repository, 'claims')
  mkdirSync(claims, { recursive: true })
  await holdClaim(state.repository, 'use', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0)')
  const watcher = watch(claims)
  onTestFinished(() => watcher.close())
  const tracked = tracker.track()
  await once(watcher, 'change')
  shell(state.repository, 'mkdir refs/pins; echo 2 > format')
  expect(await tracked).toMatch(/^[0-9a-f]{40}$/)
})

test('a worktree that occupies a thread holds up no other, whose jobs keep their order', async () => {
  const stuck = stuckCheckout()
  const worktree = scratchDir({ a: 'a' })
  const other = stuck.snapshots.tracker(stuck.fileSystem.snapshotState({ worktree }), 'other')
  const before = await other.track()
  const ended = []
  const slow = [stuck.tracker.track(), stuck.tracker.track()].map((job) => job.finally(() => ended.push('stuck')))
  await stuck.blocked
  await Promise.all([1, 2, 3].map((n) => other.track().then(() => ended.push(n))))
  const baseline = await other.baseline()
  writeFileSync(join(worktree, 'a'), 'b')
  expect(pathsOf(await other.changesSince([baseline]))).toEqual(['a'])
  expect(await other.lastTree()).not.toBe(before)
  expect(ended).toEqual([1, 2, 3])
  await stuck.free()
  expect(new Set(await Promise.all(slow)).size).toBe(1)
})

test('closing does not wait for a thread that is stuck', async () => {
  const { tracker, fileSystem, blocked } = stuckCheckout()
  const job = tracker.track().catch(({ code }) => code)
  await blocked
  await fileSystem.close()
  expect(await job).toBe('snapshot-closed')
})

test('closing a runtime gives up on an undo whose files do not answer', async () => {
  const warned = warnings()
  let onStuck
  const stuck = new Promise((resolve) => (onStuck = resolve))
  class Stuck extends LocalFileSystemRuntime {
    runUndo(target, operation, ...args) {
      return operation === 'planFiles' ? new Promise(onStuck) : super.runUndo(target, operation, ...args)
    }
  }
  const fileSystem = new Stuck({ root: scratchDir() })
  onTestFinished(() => fileSystem.close())
  const runtime = await startRuntime(commandAgent(), { fileSystem })
  const session = await runtime.createSession({ worktree: scratchDir() })
  await turn(session, 'touch a')
  void undoLast(session)
  await stuck
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  const closed = runtime.close()
  await vi.advanceTimersByTimeAsync(60_000)
  vi.useRealTimers()
  await closed
  expect(warned()).toEqual([expect.stringContaining('did not end in 60 s')])
})

test('a job that never ends is given up, and its worktree works again once its thread has ended', async () => {
  const { root, state, worktree, free } = stuckCheckout()
  const limits = { maxFileBytes: 1e6, maxLoggedFileBytes: 1e6, maxFiles: 1e6, maxTotalBytes: 1e6 }
  const settings = { root, limits, ignored: { skip: [], cover: [] }, git: false }
  const pool = new ThreadPool(settings, 3_000)
  onTestFinished(() => pool.close())
  const track = () =>
    pool.run({ operation: 'track', target: { ...state, owner: '' }, args: [], touched: [], ownFiles: [] })
  const failure = `Work on the files of ${worktree} did not end`
  await Promise.all([track(), track()].map((job) => expect(job).rejects.toThrow(failure)))
  await expect(track()).rejects.toThrow(failure)
  await free()
  await expect.poll(track).toMatch(/^[0-9a-f]{40}$/)
  expect(shell(state.repository, 'ls claims')).toBe('')
})

test('git is killed if it does not end', () => {
  const { worktree } = setUp('git init -q; rm .git/config; mkfifo .git/config')
  expect(() => runGit(['ls-files'], { cwd: worktree, timeout: 100 })).toThrow('git ls-files did not end in 0.1 s')
})

test('gc repairs a store with an empty HEAD, names one that it cannot pack, and packs the rest', async () => {
  const root = scratchDir()
  const stores = [1, 2, 3].map(() => setUp('echo a > a', { root }))
  const patches = await Promise.all(stores.map(({ call }) => call('echo b > a')))
  const [empty, broken, well] = stores.map(({ state }) => state.repository)
  shell(empty, ': > HEAD')
  shell(broken, 'echo [ > config')
  const { code, stdout, stderr } = await runCli(['gc', '--data-dir', root])
  expect(stdout).toContain(`${empty} was damaged, and has been repaired.\n${broken} could not be packed`)
  expect([code, stderr]).toEqual([1, expect.stringContaining('bad config')])
  for (const store of [empty, well]) expect(readdirSync(join(store, 'objects'))).toEqual(['pack'])
  expect(await stores[0].undo([patches[0]])).toMatchObject({ restored: ['a'] })
})
