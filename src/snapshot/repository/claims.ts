import { createHash } from 'node:crypto'
import { renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isRunning, thisProcess } from '../../process/identity.ts'
import { ifPresent } from '../errors.ts'
import { namesIn } from '../files.ts'

/** Any number of threads may `use` a repository at once. One that is to `prune` it has to be alone. */
type Purpose = 'use' | 'prune'

/** A process on another machine cannot be asked, so its claim lasts this long. */
const FOREIGN_MS = 10 * 60_000
const RETRY_MS = 10

let hostDigest: string | undefined

/** A name that says who made a file, so that others can tell when it is left over. */
export function signature(thread: string): string {
  const { pid, startedAt } = thisProcess()
  return [thisHost(), pid, startedAt, Date.now(), thread].join('_')
}

export function isLeftOver(name: string): boolean {
  const [host, pid, birth, time] = name.split('_')
  if (host !== thisHost()) return !(Date.now() - Number(time) < FOREIGN_MS)
  return !isRunning(Number(pid), birth)
}

/** Does `work` under a claim. A claim counts only while its process lives, so a crash leaves no lock. */
export function claimed<T>(repository: string, thread: string, purpose: Purpose, work: () => T): T {
  const folder = join(repository, 'claims')
  // Renaming one file back and forth is cheaper than making a new one for each claim.
  const idle = join(repository, 'drafts', thread)
  for (;;) {
    const mine = `${signature(thread)}.${purpose}`
    const isRival = (name: string): boolean => name !== mine && (purpose === 'prune' || name.endsWith('.prune'))
    if (!moved(idle, join(folder, mine))) writeFileSync(join(folder, mine), '', { mode: 0o600 })
    try {
      const rivals = namesIn(folder).filter(isRival)
      const dead = rivals.filter(isLeftOver)
      for (const name of dead) rmSync(join(folder, name), { force: true })
      if (dead.length === rivals.length) return work()
    } finally {
      if (purpose === 'prune' || !moved(join(folder, mine), idle)) rmSync(join(folder, mine), { force: true })
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS * (0.5 + Math.random()))
  }
}

/** For a thread that has ended in a process that goes on. */
export function dropClaims(repository: string, thread: string): void {
  for (const folder of [join(repository, 'claims'), join(repository, 'packing')]) {
    for (const name of namesIn(folder)) {
      if (name.includes(thread)) rmSync(join(folder, name), { recursive: true, force: true })
    }
  }
}

function moved(from: string, to: string): boolean {
  const done = ifPresent(() => {
    renameSync(from, to)
    return true
  })
  return done ?? false
}

function thisHost(): string {
  hostDigest ??= createHash('sha1').update(thisProcess().host).digest('hex').slice(0, 8)
  return hostDigest
}
