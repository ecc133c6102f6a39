import type { Stoppable } from './stop.ts'

/** What a wait resolves with when it ended before the work did. */
export const GAVE_UP: unique symbol = Symbol('gave up')

/** Work that begins after the grace time is over still gets this long, so that a quick result is not lost. */
const LAST_CHANCE_MS = 25

type Wait<T> = Promise<Awaited<T> | typeof GAVE_UP>

/** Waits for `work` until the scope is stopped in any mode. For retries, approvals and other waiting. */
export function untilStopped<T>(scope: Stoppable, work: T): Wait<T> {
  return race(work, (giveUp) => scope.onStop(giveUp))
}

/** Waits for `work`, but past a forced stop only for what is left of the grace time, and at least `atLeastMs`. */
export function withinGrace<T>(scope: Stoppable, work: T, atLeastMs = LAST_CHANCE_MS): Wait<T> {
  return race(work, (giveUp) => {
    let timer: NodeJS.Timeout | undefined
    const unsubscribe = scope.onStop(({ mode, at }) => {
      if (mode === 'force') timer = setTimeout(giveUp, Math.max(at + scope.graceMs - performance.now(), atLeastMs))
    })
    return () => {
      unsubscribe()
      clearTimeout(timer)
    }
  })
}

/** Sleeps for `ms`, or until the scope is stopped. */
export async function pause(scope: Stoppable, ms: number): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  await untilStopped(scope, new Promise((resolve) => (timer = setTimeout(resolve, ms))))
  clearTimeout(timer)
}

/** Waits for `work`, but for `ms` at most. */
export function atMost<T>(ms: number, work: T): Wait<T> {
  return race(work, (giveUp) => {
    const timer = setTimeout(giveUp, ms)
    return () => clearTimeout(timer)
  })
}

/** Unlike `Promise.race`, leaves nothing behind on the scope. A late rejection of `work` is swallowed. */
function race<T>(work: T, arm: (giveUp: () => void) => () => void): Wait<T> {
  let disarm: () => void
  return new Promise<Awaited<T> | typeof GAVE_UP>((resolve, reject) => {
    disarm = arm(() => resolve(GAVE_UP))
    Promise.resolve(work).then(resolve, reject)
  }).finally(() => disarm())
}
