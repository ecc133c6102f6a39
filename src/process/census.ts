import { readdirSync } from 'node:fs'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { detached } from '../scope/index.ts'
import { markersIn } from './marker.ts'
import { pidCursor, StartTimes } from './start-times.ts'
import { environmentOf, type ProcessStat, statOf } from './table.ts'

/** The live processes, indexed so that each of many trees finds its own without a search. */
interface Census {
  byPid: Map<number, ProcessStat>
  byGroup: Map<number, ProcessStat[]>
  byMarker: Map<string, ProcessStat[]>
}

/** How long a scan may hold the event loop at a time. */
const SLICE_MS = 4

/** On a machine where processes come and go without a pause, a scan must still end. */
const MAX_PASSES = 25

const startTimes = new StartTimes()
let current: Promise<unknown> = Promise.resolve()
let next: { since: number; result: Promise<Census> } | undefined

/**
 * Scans the processes that started at `since` or later. The scan begins after this call,
 * and callers that ask before it begins share one scan.
 */
export function takeCensus(since: number): Promise<Census> {
  next ??= { since, result: detached(scanInTurn) }
  next.since = Math.min(next.since, since)
  return next.result
}

async function scanInTurn(): Promise<Census> {
  await current
  await nextTurn()
  const result = scan(next?.since ?? 0)
  next = undefined
  current = result.catch(() => {})
  return result
}

async function scan(since: number): Promise<Census> {
  const census: Census = { byPid: new Map(), byGroup: new Map(), byMarker: new Map() }
  const seen = new Set<number>()
  let pauseAt = performance.now() + SLICE_MS
  for (let pass = 1; pass <= MAX_PASSES; pass++) {
    const found = new Set<Finding>()
    const pids = readdirSync('/proc').map(Number).filter(Number.isInteger)
    startTimes.refresh(pids, pidCursor())
    for (const pid of pids) {
      if (seen.has(pid) || startTimes.isOlder(pid, since)) continue
      const finding = record(census, pid, since, pass === MAX_PASSES)
      found.add(finding)
      if (finding !== 'changing') seen.add(pid)
      if (performance.now() < pauseAt) continue
      await nextTurn()
      pauseAt = performance.now() + SLICE_MS
    }
    // A process that ended after the listing may have left a child that is not listed, so scan again.
    if (found.has('changing')) await sleep(1)
    else if (!found.has('ended')) break
  }
  return census
}

type Finding = 'settled' | 'ended' | 'changing'

function record(census: Census, pid: number, since: number, lastPass: boolean): Finding {
  const stat = statOf(pid)
  if (stat) startTimes.note(pid, stat.startedAt)
  if (stat && stat.startedAt < since) return 'settled'
  if (!stat || stat.ended) return 'ended'
  const environment = environmentOf(pid)
  // The environment reads as empty in the middle of an exec.
  if (environment === '' && !stat.withoutEnvironment && !lastPass) return 'changing'
  census.byPid.set(pid, stat)
  add(census.byGroup, stat.group, stat)
  for (const marker of markersIn(environment ?? '')) add(census.byMarker, marker, stat)
  return environment ? 'settled' : 'ended'
}

function add<Key>(index: Map<Key, ProcessStat[]>, key: Key, stat: ProcessStat): void {
  if (!index.get(key)?.push(stat)) index.set(key, [stat])
}
