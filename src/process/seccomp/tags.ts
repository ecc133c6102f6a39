// All logged commands share one filter, so each carries a number that says whose it is. The number is its soft limit on
// file locks. Linux has not enforced that limit since 2.4, and unlike a variable or a process group, a daemon keeps it.

import { readFileSync } from 'node:fs'
import { parseStat } from '../identity.ts'
import { lastError, libc } from './libc.ts'

const RLIMIT_LOCKS = 10
/** Tags count up from here, so that no limit which someone has really set is taken for one. */
const FIRST_TAG = 1_700_000_000

/** The soft and the hard limit, each as its low and its high half. */
const limits = new Uint32Array(4)

/** Gives the processes that this one starts from now on a tag. */
export function tagChildren(tag: number): void {
  libc.prlimit(0, RLIMIT_LOCKS, null, limits)
  limits.set([FIRST_TAG + tag, 0])
  if (libc.prlimit(0, RLIMIT_LOCKS, limits, null) < 0) throw new Error(`its limit on locks is fixed (${lastError()})`)
}

/** A thread's tag. `su` and `sudo` reset the limits of what they start, so that goes by its nearest tagged ancestor. */
export function tagOf(thread: number): number | undefined {
  for (let id = thread; id > 1 && id !== process.pid; id = parentOf(id)) {
    if (libc.prlimit(id, RLIMIT_LOCKS, null, limits) < 0) continue
    const [low = 0, high] = limits
    if (high === 0 && low >= FIRST_TAG) return low - FIRST_TAG
  }
  return undefined
}

function parentOf(id: number): number {
  try {
    return parseStat(readFileSync(`/proc/${id}/stat`, 'utf8')).field(4)
  } catch {
    return 0
  }
}
