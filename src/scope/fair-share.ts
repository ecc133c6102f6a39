// Hundreds of replies can come faster than one thread takes them in. Left alone, they would make each turn of the event
// loop so long that a stop, which needs several turns, waits behind them. So they get a slice of each turn.

// Not the global, which a test's fake timers replace: a slice that never ended would hold up every reply for good.
import { setImmediate } from 'node:timers'

/** Fewer replies than this never wait, since a stream that breaks drops whatever has not been read. */
export const CROWD = 32
/** Short while others wait for theirs. Otherwise longer, as each turn has its cost. */
const SLICE_MS = { shared: 0.25, alone: 2 }
const WOKEN_EACH_TURN = 4

const waiting: (() => void)[] = []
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
  else if (now > sliceEnd) return new Promise((resolve) => waiting.push(resolve))
  return undefined
}

function endReply(): void {
  openReplies--
}

function beginSlice(now: number): void {
  sliceEnd = now + (waiting.length > 0 ? SLICE_MS.shared : SLICE_MS.alone)
  setImmediate(nextSlice)
}

function nextSlice(): void {
  sliceEnd = undefined
  if (waiting.length === 0) return
  beginSlice(performance.now())
  for (const wake of waiting.splice(0, WOKEN_EACH_TURN)) wake()
}
