import { BelayError } from '../messages/index.ts'

/** A limit on how many things go on at once. Those with the same key share a slot. */
export class Slots {
  readonly #holders = new Map<unknown, number>()
  readonly #what: 'runs' | 'streams'
  readonly #limit: number

  constructor(what: 'runs' | 'streams', limit: number) {
    this.#what = what
    this.#limit = limit
  }

  /** Holds a slot until the run that `start` gives has ended. */
  during<Run extends { result: Promise<unknown> }>(key: unknown, start: () => Promise<Run>): Promise<Run> {
    const release = this.take(key)
    const started = start()
    void started.then((run) => run.result).then(release, release)
    return started
  }

  /** Takes a slot, and returns a function that frees it. */
  take(key: unknown = Symbol()): () => void {
    const holders = this.#holders
    if (!holders.has(key) && holders.size >= this.#limit) {
      const message = `The server is at its limit of ${this.#limit} ${this.#what} at once. Try again when one has ended.`
      throw new BelayError(`too-many-${this.#what}`, message)
    }
    holders.set(key, (holders.get(key) ?? 0) + 1)
    return () => {
      const left = (holders.get(key) ?? 0) - 1
      if (left > 0) holders.set(key, left)
      else holders.delete(key)
    }
  }
}
