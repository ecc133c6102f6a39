// All logged commands share one filter, so each carries a number that says whose it is. The number is its soft limit on
// file locks. Linux has not enforced that limit since 2.4, and unlike a variable or a process group, a daemon keeps it.

import { parseStat } from '../identity.ts'
import { lastError, libc } from './libc.ts'
import { readOrEmpty } from './progress.ts'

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

/**
 * A thread's tag. `su`, `sudo` and `ulimit` reset limits, so a thread without one goes by its nearest tagged ancestor.
 * If it has none, `tagOfChild` is asked about the one that is this process's own child.
 */
export function tagOf(thread: number, tagOfChild: (pid: number) => number | undefined): number | undefined {
  for (let id = thread; id > 1; ) {
    const isRead = libc.prlimit(id, RLIMIT_LOCKS, null, limits) === 0
    const [low = 0, high] = limits
    if (isRead && high === 0 && low >= FIRST_TAG) return low - FIRST_TAG
    const parent = parentOf(id)
    if (parent === process.pid) return tagOfChild(processOf(id))
    id = parent
  }
  return undefined
}

function processOf(thread: number): number {
  return Number(/^Tgid:\s*(\d+)/m.exec(readOrEmpty(`/proc/${thread}/status`))?.[1])
}

function parentOf(id: number): number {
  const stat = readOrEmpty(`/proc/${id}/stat`)
  return stat ? parseStat(stat).field(4) : 0
}
