import { createHash } from 'node:crypto'
import { renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isRunning, thisProcess } from '../../process/identity.ts'
import { namesIn } from '../files.ts'

/** Any number of threads may `use` a repository at once. One that is to `prune` it has to be alone. */
type Purpose = 'use' | 'prune'

/** There is no way to check whether a process on another host is alive, so its claims expire after this long. */
const OTHER_HOST_CLAIM_MS = 10 * 60_000
const RETRY_MS = 10
const RELEASE_RETRY_MS = 250

/**
 * Format 1 checks no version. But before each operation it removes the claims of dead processes, and it fails if one of
 * them is a folder. This folder is what makes it refuse a newer store, with an error that shows the name.
 */
export const FORMAT_1_BARRIER = '.this-store-needs-a-newer-belay.prune'

let hostDigest: string | undefined
/** This thread's claims that could not be removed yet. */
const unreleased = new Set<string>()

/**
 * A file name that holds its maker's host, process and thread, so that `isLeftOver` can tell when the maker is gone.
 */
export function ownedName(threadId: string): string {
  const { pid, startedAt } = thisProcess()
  return [thisHost(), pid, startedAt, Date.now(), threadId].join('_')
}

export function isLeftOver(name: string): boolean {
  const [host, pid, startedAt, time] = name.split('_')
  if (host !== thisHost()) return !(Date.now() - Number(time) < OTHER_HOST_CLAIM_MS)
  return !isRunning(Number(pid), startedAt)
}

/**
 * Runs `work` under a claim, which is a shared or exclusive lock on the repository, and waits for conflicting claims
 * first. A claim counts only while its process lives, so a crash leaves no lock.
 */
export function withClaim<T>(repository: string, threadId: string, purpose: Purpose, work: () => T): T {
  const folder = join(repository, 'claims')
  // Renaming one file back and forth is cheaper than making a new one for each claim.
  const idle = join(repository, 'drafts', threadId)
  for (const claim of unreleased) release(claim)
  for (;;) {
    const mine = `${ownedName(threadId)}.${purpose}`
    const conflicts = (name: string): boolean =>
      name !== mine && name !== FORMAT_1_BARRIER && (purpose === 'prune' || name.endsWith('.prune'))
    try {
      if (!tryRename(idle, join(folder, mine))) writeFileSync(join(folder, mine), '', { mode: 0o600 })
      const conflicting = namesIn(folder).filter(conflicts)
      const dead = conflicting.filter(isLeftOver)
      for (const name of dead) rmSync(join(folder, name), { force: true })
      if (dead.length === conflicting.length) return work()
    } finally {
      release(join(folder, mine), purpose === 'use' ? idle : undefined)
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS * (0.5 + Math.random()))
  }
}

/** Removes the claims, unfinished packs and open calls of an ended thread. Its process lives on, so they would never expire. */
export function dropClaims(repository: string, threadId: string): void {
  for (const folder of ['claims', 'packing', 'calls'].map((name) => join(repository, name))) {
    for (const name of namesIn(folder)) {
      if (name.includes(threadId)) rmSync(join(folder, name), { recursive: true, force: true })
    }
  }
}

/** It never throws, since the work is done. It keeps trying, since others wait for the claim as long as this process lives. */
function release(claim: string, idle?: string): void {
  try {
    if (!idle || !tryRename(claim, idle)) rmSync(claim, { force: true })
    unreleased.delete(claim)
  } catch {
    unreleased.add(claim)
    setTimeout(() => unreleased.has(claim) && release(claim), RELEASE_RETRY_MS).unref()
  }
}

function tryRename(from: string, to: string): boolean {
  try {
    renameSync(from, to)
    return true
  } catch {
    return false
  }
}

function thisHost(): string {
  hostDigest ??= createHash('sha1').update(thisProcess().host).digest('hex').slice(0, 8)
  return hostDigest
}
