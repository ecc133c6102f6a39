// Replies can come faster than one thread takes them in. Left alone, they would make each turn of the event loop so
// long that a stop, which needs several turns, waits behind them. So they get a slice of each turn, and queue for it.
// Not the global, which a test's fake timers replace: a slice that never ended would hold up every reply for good.
import { setImmediate } from 'node:timers'
import { atMost } from './wait.ts'

/** Short while others wait for theirs. Otherwise longer, as each turn has its cost. */
const SLICE_MS = { shared: 1, alone: 10 }
const JOBS_EACH_TURN = 8

/** A stop's own write comes after these, so they are few. One that hangs gives up its place. */
const CHORES_AT_ONCE = 24
const CHORE_PLACE_MS = 100

const chores: (() => unknown)[] = []
const readers: (() => void)[] = []
let openChores = 0
let sliceEnd: number | undefined

/** For a loop that reads a reply: nothing while this turn has time left for that, or else a place in a later turn. */
export function fairShare(now: number): Promise<void> | undefined {
  if (sliceEnd === undefined) beginSlice(now)
  else if (now > sliceEnd) return new Promise((resolve) => readers.push(resolve))
  return undefined
}

/** For work that replies cause, such as storing them. A few begin in each turn, ahead of readers. It must not throw. */
export function queueChore(chore: () => unknown): void {
  chores.push(chore)
  if (sliceEnd === undefined) beginSlice(performance.now())
}

function beginSlice(now: number): void {
  sliceEnd = now + (readers.length + chores.length > 0 ? SLICE_MS.shared : SLICE_MS.alone)
  setImmediate(nextSlice)
}

function nextSlice(): void {
  sliceEnd = undefined
  const begun = chores.splice(0, Math.min(JOBS_EACH_TURN, CHORES_AT_ONCE - openChores))
  const woken = readers.splice(0, JOBS_EACH_TURN - begun.length)
  if (begun.length + woken.length > 0) beginSlice(performance.now())
  for (const chore of begun) void carryOut(chore)
  for (const wake of woken) wake()
}

async function carryOut(chore: () => unknown): Promise<void> {
  openChores++
  await atMost(CHORE_PLACE_MS, chore())
  openChores--
  if (chores.length > 0 && sliceEnd === undefined) beginSlice(performance.now())
}
