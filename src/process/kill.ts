import { setTimeout as sleep } from 'node:timers/promises'
import { HAS_TABLE, liveProcesses } from './table.ts'

/** Windows has no process groups, so only the process itself is reached there. */
export const HAS_GROUPS = process.platform !== 'win32'

/** A process that is stuck in the kernel outlasts SIGKILL, and must not hold its caller for ever. */
const AFTER_SIGKILL_MS = 5_000

/** A process that leads a group of its own, and everything in that group. */
export class ProcessTree {
  readonly #target: number
  readonly #pid: number
  #gone = false
  #killing: Promise<void> | undefined

  constructor(pid: number) {
    this.#pid = pid
    this.#target = HAS_GROUPS ? -pid : pid
  }

  /** The names of the processes that still run. */
  members(): string[] {
    if (!this.#signal(0)) return []
    if (!HAS_TABLE) return [`group ${this.#pid}`]
    // An orphan answers signals until init reaps it, which in a container may be never.
    return liveProcesses().flatMap(({ group, name }) => (group === this.#pid ? [name] : []))
  }

  /** Waits up to `ms` for the last process to end, and tells whether it did. */
  async goneWithin(ms: number): Promise<boolean> {
    const deadline = performance.now() + ms
    for (let delay = 1; this.members().length > 0; delay = Math.min(delay * 2, 25)) {
      const left = deadline - performance.now()
      if (left <= 0) return false
      await sleep(Math.min(delay, left))
    }
    return true
  }

  /** Sends SIGTERM now and SIGKILL at half of `graceMs`. Resolves when every process is gone. */
  kill(graceMs: number): Promise<void> {
    this.#killing ??= this.#kill(graceMs)
    return this.#killing
  }

  async #kill(graceMs: number): Promise<void> {
    this.#signal('SIGTERM')
    await this.goneWithin(graceMs / 2)
    // Sent even after a scan that found nothing, since a scan can miss a process that forks and exits during it.
    this.#signal('SIGKILL')
    await this.goneWithin(AFTER_SIGKILL_MS)
  }

  #signal(signal: NodeJS.Signals | 0): boolean {
    try {
      return !this.#gone && process.kill(this.#target, signal)
    } catch {
      // The id of an empty group may be given to another process, so it is never used again.
      this.#gone = true
      return false
    }
  }
}
