import type { StopMode } from '../../messages/index.ts'
import { sendSignal } from '../../process/index.ts'

/** How long a program has to end by itself after a stop in the mode `auto`. */
const AUTO_GRACE_MS = 5_000

/** Carries out the stops that other processes write into the record. */
export class ProgramStopper {
  readonly #controller = new AbortController()
  /** Fires when the program and its descendants are to be killed. */
  readonly forced: AbortSignal = this.#controller.signal
  #asked = false
  #timer: NodeJS.Timeout | undefined

  /** It may be called again with the same mode. */
  stop(pid: number, mode: StopMode): void {
    if (mode === 'force') this.#controller.abort()
    if (mode === 'auto') this.#timer ??= setTimeout(() => this.#controller.abort(), AUTO_GRACE_MS).unref()
    if (this.#asked) return
    this.#asked = true
    if (mode !== 'force') sendSignal(pid, 'SIGTERM')
    // A suspended program could not act on SIGTERM. The rest of this process's group was suspended with it.
    for (const target of [0, pid]) sendSignal(target, 'SIGCONT')
  }
}
