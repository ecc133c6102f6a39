// Set BELAY_ALL_FAULTS=1 to inject each fault at every operation, which takes some minutes. Set it to a kind of
// fault, such as `kill`, to do so for that kind alone.
import { randomUUID } from 'node:crypto'
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { expect, test } from 'vitest'
import { type Fault, IS_EXHAUSTIVE, spread } from './host.ts'
import { keepCopy, pictureOf, projectAfterTurn, sh } from './project.ts'

const FAULTS: Record<string, Omit<Fault, 'at'>> = {
  ENOSPC: { kind: 'ENOSPC' },
  'full disk': { kind: 'full disk' },
  'full worktree': { kind: 'full disk', only: '/project' },
  EACCES: { kind: 'EACCES' },
  kill: { kind: 'kill' },
}
const last = (pattern: RegExp) => (operations: string[]) => operations.findLastIndex((line) => pattern.test(line))
/** These operations are always tried, since a spread would easily miss the states that they leave. */
const ALWAYS = {
  // The files are done, and only the session's record is left to write.
  ENOSPC: (operations: string[]) => operations.length - 2,
  // The folder that replaces a file has been made, and is still empty.
  'full worktree': last(/^rename .*\/(to-file\/a|to-folder\/d)$/),
  // Git's present state is being stored for the plan, which is the first write under the third claim.
  EACCES: (operations: string[]) => operations.flatMap((line, at) => (/^rename .*\.use$/.test(line) ? at : []))[2] + 1,
  // A read-only folder is writable.
  kill: last(/^chmod .*read-only$/),
}
const ONLY_FAULT = Object.keys(FAULTS).find((name) => name === process.env.BELAY_ALL_FAULTS)

test.each(['undo', 'redo'])(
  '%s is all or nothing, whichever operation fails',
  async (direction) => {
    const { operationsFor, run } = await prepare(direction)
    const failures = []
    for (const [index, [name, fault]] of Object.entries(FAULTS).entries()) {
      if (ONLY_FAULT && name !== ONLY_FAULT) continue
      const operations = await operationsFor(fault)
      const count = (name === 'kill' ? 1 : 2) * (direction === 'undo' ? 2 : 1)
      const chosen = new Set(spread([...operations.keys()], count, (index + 0.5) / 5))
      if (ALWAYS[name]) chosen.add(ALWAYS[name](operations))
      const counts = {}
      for (const at of chosen) {
        const outcome = await run({ ...fault, at }).catch((error) => {
          failures.push(`${name} at ${at}, ${operations[at]}: ${error.message}`)
          if (IS_EXHAUSTIVE) console.log(failures.at(-1))
          return 'failed'
        })
        counts[outcome] = (counts[outcome] ?? 0) + 1
      }
      if (IS_EXHAUSTIVE) console.log(`${direction}, ${name}: ${chosen.size} faults`, counts)
    }
    expect(failures).toEqual([])
  },
  IS_EXHAUSTIVE ? 3_600_000 : undefined,
)

async function prepare(direction: string) {
  const { root, worktree, dataDir, host, startHost, messageId, undone, done } = await projectAfterTurn()
  const undo = { call: ['revert', { messageId }], picture: undone, revert: messageId }
  const redo = { call: ['unrevert'], picture: done, revert: undefined }
  const [forth, back] = direction === 'undo' ? [undo, redo] : [redo, undo]
  if (direction === 'redo') {
    await host.session(...undo.call)
    // Only an edit since the undo makes the redo merge.
    sh(worktree, 'echo again >> merged')
    for (const picture of [undone, done]) picture.merged += 'again\n'
  }
  const trashed = (await host.session('trash')).length
  await host.order('close')
  const putBack = keepCopy(root)
  async function reset() {
    await host.arm()
    await host.order('close')
    putBack()
    // A change to this file makes the host's threads drop their caches, so that each run does the same operations.
    writeFileSync(join(storeIn(dataDir), 'damage'), randomUUID())
  }

  let allTrashed = 0
  /** The operations of a run without a fault. A new process does a few more, to set up its claim. */
  async function dryRun(runner): Promise<string[]> {
    await reset()
    await runner.session('info')
    await runner.arm()
    const { report } = await runner.session(...forth.call)
    const operations = await runner.operations()
    allTrashed = (await runner.session('trash')).length
    await (runner === host ? host.order('close') : runner.stop())
    expect(pictureOf(worktree)).toEqual(forth.picture)
    expect([report.merged, report.stays]).toEqual([['merged'], []])
    expect(allTrashed - trashed).toBeGreaterThan(10)
    // If the injection stopped reaching a thread or a kind of call, the faults would test nothing.
    const least = { 'project/(?!.git)': 50, 'project/.git': 20, snapshots: 30, '^update': 3, '^chmod .*read-only$': 2 }
    for (const [pattern, count] of Object.entries(least)) {
      expect(operations.filter((line) => line.match(pattern)).length, pattern).toBeGreaterThanOrEqual(count)
    }
    return operations
  }
  let cached: string[] | undefined
  async function operationsFor({ kind, only = '' }): Promise<string[]> {
    if (kind === 'kill') return dryRun(await startHost())
    cached ??= await dryRun(host)
    return cached.filter((line) => line.match(only))
  }

  /** While the fault lasts, the session must own up to the unfinished undo, and take no prompt. */
  async function expectStuck({ only }: Fault) {
    await expect(host.session('prompt', 'touch prompted')).rejects.toMatchObject({
      code: only ? 'undo-unfinished' : 'store-failed',
    })
    expect((await host.session('info')).unfinishedUndo?.message).toMatch(/half done/)
  }

  async function run(fault: Fault): Promise<string> {
    await reset()
    const victim = fault.kind === 'kill' ? await startHost() : host
    await victim.session('info')
    await victim.arm(fault)
    const error = await victim.session(...forth.call).then(
      () => undefined,
      (error) => error,
    )
    if (fault.kind === 'kill') expect(error?.code).toBe('killed')
    else expect((await host.operations()).length, 'operations reached').toBeGreaterThan(fault.at)

    const isStuck = error?.code === 'undo-unfinished'
    if (isStuck && fault.kind === 'full disk') await expectStuck(fault)
    if (!isStuck && fault.kind !== 'kill') {
      // Any other error means that nothing was changed, and that has to be so before any recovery.
      expectSame(pictureOf(worktree), (error ? back : forth).picture, `after ${error?.message ?? 'success'}`)
      if (error) expect(error.message).toMatch(fault.kind === 'EACCES' ? /EACCES/ : /ENOSPC/)
    }
    await host.arm()
    // A read tries a failed journal again only after a pause. This move to where it is does so at once.
    if (isStuck) await host.session('move', worktree)

    const info = await host.session('info')
    const [reached, other] = info.revert?.messageId === forth.revert ? [forth, back] : [back, forth]
    if (fault.kind !== 'kill') expect(reached === forth, `finished after ${error?.message}`).toBe(!error || isStuck)
    expectSame(pictureOf(worktree), reached.picture, `after recovery from ${error?.message}`)
    expect([info.unfinishedUndo, info.revert?.skipped]).toEqual([undefined, undefined])
    expect((await host.session('trash')).length, 'items in the trash').toBe(reached === forth ? allTrashed : trashed)

    await host.session(...other.call)
    expectSame(pictureOf(worktree), other.picture, `after the following ${other.call[0]}`)
    // The claim of a living process would make `gc` wait for ever.
    if (fault.kind !== 'kill')
      await expect.poll(() => claimsIn(dataDir), { message: 'claims', interval: 5 }).toEqual([])
    return isStuck ? 'stuck, then finished' : reached === forth ? 'finished' : 'unchanged'
  }
  return { operationsFor, run }
}

/** It names the paths that differ in the message, since the faults of one test are reported together. */
function expectSame(actual, expected, when: string): void {
  const paths = Object.keys({ ...actual, ...expected }).filter(
    (path) => !isDeepStrictEqual(actual[path], expected[path]),
  )
  if (paths.length > 0) throw new Error(`${paths.map((path) => `${path} is ${actual[path]?.slice(0, 20)}`)} ${when}`)
}

function storeIn(dataDir: string): string {
  return join(dataDir, 'snapshots', readdirSync(join(dataDir, 'snapshots'))[0])
}

function claimsIn(dataDir: string): string[] {
  return readdirSync(join(storeIn(dataDir), 'claims')).filter((name) => !name.startsWith('.'))
}
