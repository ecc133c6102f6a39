import { chmodSync, cpSync, rmSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { applyGit } from '../../src/snapshot/git-state/index.ts'
import { scratchDir } from '../support/scratch.ts'
import { BASE, bytesIn, DIVERGED, PRUNE, reversed, setUp } from './support.ts'

/** The write that fails. With `isFatal`, so does every later one, which leaves on disk what `kill -9` would. */
const fault = vi.hoisted(() => ({ countdown: Number.POSITIVE_INFINITY, isFatal: false, code: 'ENOSPC', struck: false }))

vi.mock('node:fs', async (original) => {
  const fs = await original<Record<string, (...args: unknown[]) => unknown>>()
  const writes = 'writeFile rename link symlink unlink rm rmdir mkdir chmod lchown copyFile'.split(' ')
  const failing =
    (name: string) =>
    (...args: unknown[]) => {
      const isFirst = fault.countdown-- === 0
      if (!isFirst && !(fault.struck && fault.isFatal)) return fs[name](...args)
      fault.struck = true
      if (isFirst && name === 'writeFileSync') fs[name](args[0], '', args[2])
      throw Object.assign(new Error(fault.code), { code: fault.code, syscall: name })
    }
  return { ...fs, ...Object.fromEntries(writes.map((name) => [`${name}Sync`, failing(`${name}Sync`)])) }
})

const CASES = [true, false].flatMap((isFatal) => ['finish', 'roll back'].map((recovery) => ({ isFatal, recovery })))
/** By default every seventh write fails, in one of the four ways. */
const IS_EXHAUSTIVE = Boolean(process.env.BELAY_ALL_FAULTS)

test.each([
  [
    'a change in place',
    `${DIVERGED}; git branch x; git tag v; echo 2 > b; git stash -q; git gc -q`,
    `git stash clear; git tag -d v; git branch -m x x/y; git checkout -qb new; save n 1; git branch -D main; git config a.b c
    ${PRUNE}; mkdir .git/hooks; echo h > .git/hooks/h; ! git cherry-pick other~1 other`,
  ],
  ['a deleted repository', `${BASE}; git gc -q; save a 2`, 'rm -rf .git'],
  ['a replaced repository', 'git init -q; save a 1', 'rm -rf .git; git init -q'],
  [
    'a deleted linked worktree',
    `${BASE}; git worktree add -q linked`,
    'git worktree remove linked; git branch -D linked',
  ],
  ['a new repository and a linked worktree', BASE, 'git init -q lib; git worktree add -q linked'],
])('the undo of %s can be finished or rolled back after any write fails', (_, script, command) => {
  const { agent, plan, apply, meaning, sh, root, project, repository, recorder } = setUp(script)
  const picture = () => meaning() + sh('[ ! -e .git ] || git fsck --no-dangling 2>&1; find . -name .git | sort')
  const before = picture()
  agent(command)
  const after = picture()
  const { steps } = plan()
  cpSync(project, join(root, 'copy'), { recursive: true })
  fault.countdown = 1e6
  repository.use(() => applyGit(recorder, steps, 'belay: undo'))
  const writes = 1e6 - fault.countdown
  for (let at = 0; at < writes; at += IS_EXHAUSTIVE ? 1 : 7) {
    for (const { isFatal, recovery } of IS_EXHAUSTIVE ? CASES : [CASES[(at / 7) % 4]]) {
      rmSync(project, { recursive: true })
      cpSync(join(root, 'copy'), project, { recursive: true })
      repository.use(() => {
        Object.assign(fault, { countdown: at, isFatal, code: at % 2 ? 'ENOSPC' : 'EACCES' })
        try {
          applyGit(recorder, steps, 'belay: undo')
        } catch (error) {
          expect(error).toMatchObject({ name: 'BelayError', code: 'git-failed' })
        } finally {
          Object.assign(fault, { countdown: Number.POSITIVE_INFINITY, struck: false })
        }
      })
      const label = `write ${at}, ${isFatal ? 'killed' : 'failed'}, ${recovery}`
      expect(apply(recovery === 'finish' ? steps : reversed(steps)).skipped, label).toEqual([])
      expect(picture(), label).toBe(recovery === 'finish' ? before : after)
      expect(
        Object.keys(bytesIn(project)).filter((name) => /belay|\.lock$/.test(name)),
        label,
      ).toEqual([])
    }
  }
})

test('rolling back what never started, or applying twice, writes nothing', () => {
  const { agent, plan, apply, project, sh } = setUp(`${DIVERGED}; ${PRUNE}`)
  agent('git branch -D other; git checkout -qb x; save a 2; echo 3 > a; git stash -q')
  const { steps } = plan()
  sh('touch .git/index.lock')
  const bytes = bytesIn(project)
  apply(reversed(steps))
  expect(bytesIn(project)).toEqual(bytes)
  sh('rm .git/index.lock')
  apply(steps)
  const applied = bytesIn(project)
  apply(steps)
  expect(bytesIn(project)).toEqual(applied)
})

test("someone else's lock stops the undo before any change, until it is stale", () => {
  const { agent, plan, apply, project, sh, meaning } = setUp(BASE)
  const before = meaning()
  agent('git checkout -qb x; save a 2; touch .git/index.lock')
  const { steps } = plan()
  const bytes = bytesIn(project)
  expect(() => apply(steps)).toThrow(expect.objectContaining({ code: 'git-busy' }))
  expect(bytesIn(project)).toEqual(bytes)

  // As if `git commit` had waited in its editor for an hour.
  const bin = scratchDir({ ps: '#!/bin/sh\necho " 01:00:30 git"\n' })
  chmodSync(join(bin, 'ps'), 0o755)
  const anHourAgo = new Date(Date.now() - 3_600_000)
  utimesSync(join(project, '.git/index.lock'), anHourAgo, anHourAgo)
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`)
  expect(() => apply(steps)).toThrow(expect.objectContaining({ code: 'git-busy' }))
  vi.unstubAllEnvs()

  sh('touch -t 202001010000 .git/index.lock')
  apply(steps)
  expect(meaning()).toBe(before)
})
