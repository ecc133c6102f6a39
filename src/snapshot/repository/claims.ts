import { createHash } from 'node:crypto'
import { renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { describeBlocker, isRunning, isSuspended, thisProcess } from '../../process/identity.ts'
import { namesIn } from '../files.ts'

/** Any number of threads may `use` a repository at once. One that is to `prune` it has to be alone. */
type Purpose = 'use' | 'prune'

interface Claimant {
  /** The repository. */
  path: string
  threadId: string
  patience: Patience
}

/** How long to wait for a claim: one whose process is suspended, and any other. */
export interface Patience {
  suspendedMs: number
  runningMs: number
}

export const PATIENCE: Patience = { suspendedMs: 3_000, runningMs: 60_000 }

/** There is no way to check whether a process on another host is alive, so its claims expire after this long. */
const OTHER_HOST_CLAIM_MS = 10 * 60_000
const RETRY_MS = 10
const RELEASE_RETRY_MS = 250
const MAX_REMEMBERED = 1_000

/**
 * Format 1 checks no version. But before each operation it removes the claims of dead processes, and it fails if one of
 * them is a folder. This folder is what makes it refuse a newer store, with an error that shows the name.
 */
export const FORMAT_1_BARRIER = '.this-store-needs-a-newer-belay.prune'

let hostDigest: string | undefined
/** This thread's claims that could not be removed yet. */
const unreleased = new Set<string>()
/** When this thread first met each claim. Later jobs do not wait again for one that an earlier job has given up on. */
const met = new Map<string, { at: number; suspendedAt?: number | undefined }>()

/**
 * A file name that holds its maker's host, process and thread, so that `isLeftOver` can tell when the maker is gone.
 */
export function ownedName(threadId: string): string {
  const { pid, startedAt } = thisProcess()
  return [thisHost(), pid, startedAt, Date.now(), threadId].join('_')
}

/** The id of the process that made a name, if that was on this host. */
export function localPidOf(name: string): number | undefined {
  const [host, pid] = name.split('_')
  return host === thisHost() ? Number(pid) : undefined
}

export function isLeftOver(name: string): boolean {
  const [host, pid, startedAt, time] = name.split('_')
  if (host !== thisHost()) return !(Date.now() - Number(time) < OTHER_HOST_CLAIM_MS)
  return !isRunning(Number(pid), startedAt)
}

/**
 * Runs `work` under a claim, which is a shared or exclusive lock on the repository, and waits for conflicting claims
 * first. A claim counts only while its process lives, so a crash leaves no lock. If the wait outlasts `patience`, it
 * throws `snapshot-busy`, and `work` has not run. A purpose that is a function is asked again before each try.
 */
export function withClaim<T>(
  { path: repository, threadId, patience }: Claimant,
  purposeNow: Purpose | (() => Purpose),
  work: () => T,
): T {
  const folder = join(repository, 'claims')
  // Renaming one file back and forth is cheaper than making a new one for each claim.
  const idle = join(repository, 'drafts', threadId)
  for (const claim of unreleased) release(claim)
  for (const start = performance.now(); ; ) {
    const purpose = typeof purposeNow === 'string' ? purposeNow : purposeNow()
    const mine = `${ownedName(threadId)}.${purpose}`
    const conflicts = (name: string): boolean =>
      name !== mine && name !== FORMAT_1_BARRIER && (purpose === 'prune' || name.endsWith('.prune'))
    try {
      if (!tryRename(idle, join(folder, mine))) writeFileSync(join(folder, mine), '', { mode: 0o600 })
      const conflicting = namesIn(folder).filter(conflicts)
      const dead = conflicting.filter(isLeftOver)
      for (const name of dead) rmSync(join(folder, name), { force: true })
      if (dead.length === conflicting.length) return work()
      const blocker = conflicting.find((name) => !dead.includes(name) && hasOutlasted(name, start, patience))
      if (blocker) throw busyError(repository, blocker)
    } finally {
      release(join(folder, mine), purpose === 'use' ? idle : undefined)
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS * (0.5 + Math.random()))
  }
}

function hasOutlasted(claim: string, waitingSince: number, { suspendedMs, runningMs }: Patience): boolean {
  const now = performance.now()
  const pid = localPidOf(claim)
  const { at = now, suspendedAt = now } = met.get(claim) ?? {}
  const isStopped = pid !== undefined && isSuspended(pid)
  if (met.size > MAX_REMEMBERED) met.clear()
  met.set(claim, { at, suspendedAt: isStopped ? suspendedAt : undefined })
  return (isStopped && now - suspendedAt >= suspendedMs) || now - Math.min(at, waitingSince) >= runningMs
}

function busyError(repository: string, claim: string): BelayError {
  const pid = localPidOf(claim)
  const elsewhere = `a process on another host. Resume or end it. Its claim, ${claim}, lapses after ${OTHER_HOST_CLAIM_MS / 60_000} minutes.`
  return new BelayError(
    'snapshot-busy',
    `The snapshot store ${repository} is held by ${pid ? describeBlocker(pid) : elsewhere}`,
  )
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
