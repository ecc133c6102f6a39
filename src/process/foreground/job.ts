// Job control for a process that shares this one's group.
import { readFileSync } from 'node:fs'
import { parseStat } from '../identity.ts'
import { HAS_TABLE } from '../table.ts'

const POLL_MS = 100

interface Job {
  isSuspended: boolean
  group: number
  /** Whether its group has a terminal's keyboard. */
  isInForeground: boolean
}

/** Whether the process has moved to a group of its own, as an interactive shell does. It needs /proc. */
export function hasLeftGroup(pid: number): boolean {
  return jobOf(pid)?.group !== jobOf(process.pid)?.group
}

/**
 * Suspends this process's group when `pid` suspends only itself. The shell waits for its own child, so it would never
 * take the terminal back otherwise. It needs /proc. Returns the way to stop.
 */
export function followSuspension(pid: number): () => void {
  if (!HAS_TABLE) return () => {}
  let sightings = 0
  const timer = setInterval(() => {
    sightings = jobOf(pid)?.isSuspended ? sightings + 1 : 0
    // Just after `fg`, this process may run a moment before the other does.
    if (sightings < 2 || !jobOf(process.pid)?.isInForeground) return
    sightings = 0
    process.kill(0, 'SIGTSTP')
  }, POLL_MS).unref()
  return () => clearInterval(timer)
}

/** Returns false if the process is gone, or is another user's. */
export function sendSignal(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal)
  } catch {
    return false
  }
}

function jobOf(pid: number): Job | undefined {
  try {
    const { state, field } = parseStat(readFileSync(`/proc/${pid}/stat`, 'utf8'))
    return { isSuspended: state === 'T', group: field(5), isInForeground: field(5) === field(8) }
  } catch {
    return undefined
  }
}
