import { CappedOutput } from '../../executor/index.ts'

const INTERVAL_MS = 50

/** Passes output on as it comes, but in few and bounded pieces, so that `yes` cannot flood the listeners. */
export class LiveOutput {
  readonly #send: (text: string) => void
  #waiting: CappedOutput | undefined
  #timer: NodeJS.Timeout | undefined

  constructor(send: (text: string) => void) {
    this.#send = send
  }

  append(text: string): void {
    this.#waiting ??= new CappedOutput()
    this.#waiting.append(text)
    if (!this.#timer) this.#tick()
  }

  end(): void {
    this.#tick()
    clearTimeout(this.#timer)
  }

  #tick(): void {
    const waiting = this.#waiting
    clearTimeout(this.#timer)
    this.#waiting = undefined
    this.#timer = waiting && setTimeout(() => this.#tick(), INTERVAL_MS)
    if (waiting) this.#send(waiting.toString())
  }
}
