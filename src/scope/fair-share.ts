// Hundreds of replies can come faster than one thread takes them in. Left alone, they would make each turn of the event
// loop so long that a stop, which needs several turns, waits behind them. So they get a slice of each turn.

// Not the global, which a test's fake timers replace: a slice that never ended would hold up every reply for good.
import { setImmediate } from 'node:timers'
import { atMost } from './wait.ts'

/** Fewer replies than this never wait, since a stream that breaks drops whatever has not been read. */
export const CROWD = 32
/** Short while others wait for theirs. Otherwise longer, as each turn has its cost. */
const SLICE_MS = { shared: 1, alone: 10 }
const JOBS_EACH_TURN = 8
/** A stop's own write comes after these, so they are few. A slow one gives up its place. */
const CHORES_AT_ONCE = 32
const CHORE_PLACE_MS = 10

const waitingChores: (() => void)[] = []
const waitingReaders: (() => void)[] = []
let openChores = 0
let openReplies = 0
let sliceEnd: number | undefined

/** Counts a reply as streaming. Returns what to call, once, at its end. */
export function countReply(): () => void {
  openReplies++
  return endReply
}

/** For a loop that reads a reply: nothing while this turn has time left for that, or else a place in a later turn. */
export function fairShare(now: number): Promise<void> | undefined {
  if (openReplies < CROWD) return undefined
  if (sliceEnd === undefined) beginSlice(now)
  else if (now > sliceEnd) return new Promise((resolve) => waitingReaders.push(resolve))
  return undefined
}

/** For work that replies cause, such as storing them. A few begin in each turn, ahead of readers. It must not throw. */
export async function queueChore(chore: () => unknown): Promise<void> {
  const place = new Promise<void>((resolve) => waitingChores.push(resolve))
  if (sliceEnd === undefined) beginSlice(performance.now())
  // Awaited, so that the chore keeps its caller's async context.
  await place
  await atMost(CHORE_PLACE_MS, chore())
  openChores--
  if (waitingChores.length > 0 && sliceEnd === undefined) beginSlice(performance.now())
}

function endReply(): void {
  openReplies--
}

function beginSlice(now: number): void {
  sliceEnd = now + (waitingReaders.length + waitingChores.length > 0 ? SLICE_MS.shared : SLICE_MS.alone)
  setImmediate(nextSlice)
}

function nextSlice(): void {
  sliceEnd = undefined
  const chores = waitingChores.splice(0, Math.min(JOBS_EACH_TURN, CHORES_AT_ONCE - openChores))
  const jobs = [...chores, ...waitingReaders.splice(0, JOBS_EACH_TURN - chores.length)]
  openChores += chores.length
  if (jobs.length > 0) beginSlice(performance.now())
  for (const wake of jobs) wake()
}
