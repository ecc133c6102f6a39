// A busy event loop delays a stop, which needs several turns of the loop. Hundreds of streaming replies would make
// each turn long, so together they get only a slice of each turn, and queue for the next one.

// Fake timers in tests replace the global setImmediate. A slice would then never end, and every reply would wait.
import { setImmediate } from 'node:timers'

/** With fewer replies than this, none waits. Waiting has a cost: a stream that breaks loses its unread part. */
export const CROWD = 32
/** A slice is short while other replies wait. Otherwise it is longer, because each turn of the loop has a cost. */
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

/** Call this for each chunk of a reply. If this turn's slice is used up, it returns a promise to await first. */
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
