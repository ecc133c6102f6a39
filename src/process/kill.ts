import { setTimeout as sleep } from 'node:timers/promises'
import { takeCensus } from './census.ts'
import { markerOf } from './marker.ts'
import { HAS_TABLE, type ProcessStat, statOf } from './table.ts'

/** Windows has no process groups, so only the process itself is reached there. */
export const HAS_GROUPS: boolean = process.platform !== 'win32'

/** A process that is stuck in the kernel outlasts SIGKILL, and must not hold its caller for ever. */
const AFTER_SIGKILL_MS = 5_000

/** While known members live, only they are polled, and the whole table is scanned this often. */
const RESCAN_MS = 100

type Member = Pick<ProcessStat, 'pid' | 'name' | 'group' | 'startedAt'>

/** The processes that carry a marker, and those in the group that `leader` leads. */
export class ProcessTree {
  readonly #marker: string
  readonly #since: number
  #leader: number | undefined
  #members: Member[] = []
  #empty = false
  #killing: Promise<Member[]> | undefined

  constructor(marker: string, leader?: number, startedAt?: number) {
    this.#marker = marker
    this.#leader = leader
    this.#since = startedAt || (HAS_TABLE && leader && statOf(leader)?.startedAt) || 0
    // One that shares Belay's terminal leads no group, and may clear its environment.
    if (leader && startedAt) this.#members = [{ pid: leader, name: '', group: leader, startedAt }]
  }

  /** Waits up to `ms` for the last process to end. Resolves with those that are left. */
  async waitUpTo(ms: number, onFound?: (members: Member[]) => void): Promise<Member[]> {
    const deadline = performance.now() + ms
    for (;;) {
      const members = await this.#find()
      if (members.length > 0) onFound?.(members)
      const left = deadline - performance.now()
      if (members.length === 0 || left <= 0) return members
      await pollUpTo(Math.min(left, HAS_TABLE ? RESCAN_MS : 5), () => !HAS_TABLE || members.some(isAlive))
    }
  }

  /** Sends SIGTERM now and SIGKILL at half of `graceMs`. Resolves with the processes that outlasted both. */
  kill(graceMs: number): Promise<Member[]> {
    this.#killing ??= this.#kill(graceMs)
    return this.#killing
  }

  async #kill(graceMs: number): Promise<Member[]> {
    // Each process gets one SIGTERM, because many programs skip their cleanup on a second.
    const signalled = new Set<number>()
    try {
      this.#signalGroup('SIGTERM')
      await this.waitUpTo(graceMs / 2, (members) => this.#signalStrays(members, 'SIGTERM', signalled))
    } finally {
      // Kill the group even if the scan failed or found nothing. A scan can miss a process that is forking; this
      // cannot.
      this.#signalGroup('SIGKILL')
    }
    this.#signalStrays(this.#members, 'SIGKILL', new Set())
    return this.waitUpTo(AFTER_SIGKILL_MS, (members) => this.#signalStrays(members, 'SIGKILL', new Set()))
  }

  async #find(): Promise<Member[]> {
    if (this.#empty) return []
    if (!HAS_TABLE) {
      const pid = this.#signalGroup(0) && this.#leader
      return pid ? [{ pid, group: pid, name: `group ${pid}`, startedAt: 0 }] : []
    }
    const { byPid, byGroup, byMarker } = await takeCensus(this.#since)
    const grouped = this.#signalGroup(0) && this.#leader ? byGroup.get(this.#leader) : undefined
    // Keep the known members: an exiting process loses its environment, and so its marker, before it frees its ports.
    const known = this.#members.flatMap(({ pid, startedAt }) => {
      const now = byPid.get(pid)
      return now?.startedAt === startedAt ? [now] : []
    })
    const members = new Set([...(grouped ?? []), ...(byMarker.get(this.#marker) ?? []), ...known])
    this.#members = [...members].filter(({ pid }) => pid !== process.pid)
    this.#empty = this.#members.length === 0
    return this.#members
  }

  #signalGroup(signal: NodeJS.Signals | 0): boolean {
    if (this.#leader && send(HAS_GROUPS ? -this.#leader : this.#leader, signal)) return true
    // The id of an empty group may be given to another process, so it is never used again.
    this.#leader = undefined
    return false
  }

  /** Signals those that left the group. One that leads a group of its own takes that group with it. */
  #signalStrays(members: Member[], signal: NodeJS.Signals, signalled: Set<number>): void {
    const strays = members.filter(({ group }) => group !== this.#leader)
    const ownGroup = strays.length > 0 ? statOf(process.pid)?.group : undefined
    const leaders = new Set(strays.flatMap(({ pid, group }) => (pid === group && group !== ownGroup ? [pid] : [])))
    for (const stray of strays) {
      const { pid, group } = stray
      if (signalled.has(pid) || (leaders.has(group) && pid !== group && !signalled.has(group))) continue
      // The pid may have been reused since the scan.
      if (isAlive(stray)) send(leaders.has(pid) ? -pid : pid, signal)
    }
    for (const { pid } of members) signalled.add(pid)
  }
}

function isAlive({ pid, startedAt }: Member): boolean {
  const stat = statOf(pid)
  return stat?.startedAt === startedAt && !stat.ended
}

async function pollUpTo(ms: number, waiting: () => boolean): Promise<void> {
  const deadline = performance.now() + ms
  for (let delay = 1; performance.now() < deadline && waiting(); delay = Math.min(delay * 2, 8)) await sleep(delay)
}

function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal)
  } catch {
    return false
  }
}

/**
 * Kills what a run or a background command started on this host, whichever Belay process ran it, and names those that
 * outlasted that. It searches by marker, which needs /proc.
 */
export async function killProcessesOf(id: string, graceMs: number): Promise<string[]> {
  return (await new ProcessTree(markerOf(id)).kill(graceMs)).map(({ name, pid }) => `${name} (${pid})`)
}

/** Whether a process that a run started is still alive on this host. Like `killProcessesOf`, it needs /proc. */
export async function hasProcessesOf(runId: string): Promise<boolean> {
  return (await new ProcessTree(markerOf(runId)).waitUpTo(0)).length > 0
}
