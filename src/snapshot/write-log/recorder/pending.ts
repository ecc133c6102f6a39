import { ReleasedCall } from '../../../process/seccomp/index.ts'

/** A change whose Before is saved, and whose After is to be taken once the command has let go of it. */
export interface Change {
  /** How many of the system calls on it may still be under way. */
  calls: number
  /** Takes the After, unless the command still holds on. Returns whether the change is over. */
  tryFinish(now: number): boolean
}

interface Timing {
  since: number
  due: number
}

/** Something that stays pending is looked at less and less often, down to once in this long. */
const SLOWEST_CHECK_MS = 40
/** In a burst of calls, Afters are taken this often. Many in a row cost less than one between each two calls. */
const BATCH_MS = 4
/** A database may hold hundreds of files open, and looking at all of them would slow every call. */
const MAX_EAGER_CHECKS = 16

/** Follows each change from its system call until the command lets go of it. */
export class PendingChanges {
  /** The last call of each thread. */
  readonly #calls = new Map<number, Timing & { call: ReleasedCall; changes: readonly Change[] }>()
  /** The changes whose calls have returned. */
  readonly #returned = new Map<Change, Timing>()
  #due = Number.POSITIVE_INFINITY

  /** Notes a thread's call. That it makes one shows that its last call has returned. */
  add(thread: number, number: number, changes: readonly Change[], now: number, isInBurst: boolean): void {
    for (const change of changes) if (change.calls++ === 0) this.#returned.delete(change)
    const due = isInBurst ? Math.ceil(now / BATCH_MS) * BATCH_MS : now
    this.#endCall(thread, now, due)
    if (changes.length === 0) return
    this.#calls.set(thread, { since: now, due: due + 1, call: new ReleasedCall(thread, number), changes })
    this.#due = Math.min(this.#due, due + 1)
  }

  /** Finishes what it can of the changes that are due. With `isEager`, all are. The call of `heldThread` has not begun. */
  review(now: number, isEager: boolean, heldThread?: number): void {
    if (!isEager && now < this.#due) return
    this.#due = Number.POSITIVE_INFINITY
    for (const [thread, pending] of this.#calls) {
      const isDue = thread !== heldThread && (isEager || pending.due <= now)
      if (isDue && pending.call.hasReturned()) this.#endCall(thread, now)
      else this.#keep(pending, isDue, now)
    }
    for (const [change, timing] of this.#returned) {
      const isDue =
        (isEager && (this.#returned.size <= MAX_EAGER_CHECKS || now - timing.since < SLOWEST_CHECK_MS)) ||
        timing.due <= now
      if (isDue && change.tryFinish(now)) this.#returned.delete(change)
      else this.#keep(timing, isDue, now)
    }
    if (this.#calls.size + this.#returned.size === 0) this.#due = Number.POSITIVE_INFINITY
  }

  /** Has a change looked at from `due` on, once its last call has returned or a cut has carried it over. */
  resume(change: Change, now: number, due: number = now): void {
    if (change.calls === 0) this.#returned.set(change, { since: now, due })
    this.#due = Math.min(this.#due, due)
  }

  /** How long the recorder may sleep, or -1 for as long as it likes. */
  timeoutMs(now: number): number {
    return Number.isFinite(this.#due) ? Math.max(Math.ceil(this.#due - now), 0) : -1
  }

  #endCall(thread: number, now: number, due = now): void {
    for (const change of this.#calls.get(thread)?.changes ?? []) if (--change.calls === 0) this.resume(change, now, due)
    this.#calls.delete(thread)
  }

  #keep(timing: Timing, wasChecked: boolean, now: number): void {
    if (wasChecked) timing.due = now + Math.min(Math.max((now - timing.since) / 16, 1), SLOWEST_CHECK_MS)
    this.#due = Math.min(this.#due, timing.due)
  }
}
