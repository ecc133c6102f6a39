import { MAX_TIMER_MS } from '../scope/index.ts'
import { type Failure, onlyKeptAlive, stalled } from './failure.ts'

/** A model that thinks in private sends only keep-alives, so these may go on for this many stall timeouts. */
const KEEP_ALIVE_TIMEOUTS = 4

/** Watches a reply for a stall. Its reader only notes times here, so that a chunk costs no timer. */
export class Silence {
  lastChunkAt: number = performance.now()
  /** When a chunk last added to the reply. */
  lastContentAt: number = this.lastChunkAt
  readonly #timeoutMs: number
  readonly #onStall: (failure: Failure) => void
  #timer: NodeJS.Timeout | undefined

  constructor(timeoutMs: number, onStall: (failure: Failure) => void) {
    this.#timeoutMs = timeoutMs
    this.#onStall = onStall
    this.#checkIn(timeoutMs)
  }

  end(): void {
    clearTimeout(this.#timer)
  }

  #checkIn(ms: number): void {
    this.#timer = setTimeout(() => this.#check(), Math.min(ms, MAX_TIMER_MS))
  }

  #check(): void {
    const now = performance.now()
    const keepAliveMs = this.#timeoutMs * KEEP_ALIVE_TIMEOUTS
    const [forChunk, forContent] = [this.lastChunkAt + this.#timeoutMs - now, this.lastContentAt + keepAliveMs - now]
    if (forChunk <= 0) this.#onStall(stalled(this.#timeoutMs))
    else if (forContent <= 0) this.#onStall(onlyKeptAlive(keepAliveMs))
    else this.#checkIn(Math.min(forChunk, forContent))
  }
}
