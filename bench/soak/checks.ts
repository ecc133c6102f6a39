// Assertions that the soak's parts share.
import { fail } from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Message } from 'belay-agent'

/** Long enough for a loaded machine. Only a failure waits this long. */
const PATIENCE_MS = 20_000

/** Repeats a check until it passes, for what Belay promises soon but not at once. Throws its last error. */
export async function eventually(check: () => unknown): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS
  for (let pause = 1; ; pause = Math.min(pause * 2, 200)) {
    try {
      await check()
      return
    } catch (error) {
      if (performance.now() > deadline) throw error
    }
    await sleep(pause)
  }
}

/** Rejects if `work` hangs, so that a hang is reported with its seed. */
export function withinMinutes<T>(minutes: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`It has not ended after ${minutes} minutes.`)), minutes * 60_000)
    work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

/** A conversation can be long, so the error shows only the first message that differs. */
export function assertSame(actual: Message[], expected: Message[], complaint: string): void {
  for (let at = 0; at < Math.max(actual.length, expected.length); at++) {
    if (isDeepStrictEqual(actual[at], expected[at])) continue
    fail(`${complaint} Message ${at} is\n${JSON.stringify(actual[at])}\nand should be\n${JSON.stringify(expected[at])}`)
  }
}
