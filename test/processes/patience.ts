// Ways to keep a test that involves real processes from depending on how busy the machine is.
import { onTestFinished, vi } from 'vitest'

/**
 * For a forced stop that must end its call within the grace time. SIGKILL comes at half of it, so only a test with a
 * process that ignores SIGTERM waits that long. The other half covers a stall of several seconds.
 */
export const LONG_GRACE_MS = 10_000

/** Stops `performance.now()` until `isDone()`, so that a short wait of this process cannot run out before that. */
export function holdClockUntil(isDone: () => boolean): void {
  const now = performance.now.bind(performance)
  const heldAt = now()
  let isHeld = true
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => {
    isHeld &&= !isDone()
    return isHeld ? heldAt : now()
  })
  onTestFinished(() => clock.mockRestore())
}
