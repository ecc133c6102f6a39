import { BelayError } from '../../messages/index.ts'

type Next<Event> = IteratorResult<Event, undefined>

const DONE: Next<never> = { done: true, value: undefined }

/**
 * The events that wait for one subscriber. It is not a generator, since that would subscribe only at its first `next`,
 * and could not be left while it waits.
 */
export class EventQueue<Event> implements AsyncIterableIterator<Event> {
  readonly #limit: number
  readonly #waiting: ((next: Next<Event>) => void)[] = []
  /** Two stacks, since `shift` copies a long array. */
  #incoming: Event[] = []
  #outgoing: Event[] = []
  /** Absent once no more events will come. */
  #leave: (() => void) | undefined
  #failure: BelayError | undefined

  constructor(limit: number, leave: () => void) {
    this.#limit = limit
    this.#leave = leave
  }

  push(value: Event): void {
    const resolve = this.#waiting.shift()
    if (resolve) resolve({ done: false, value })
    else if (this.#incoming.length + this.#outgoing.length < this.#limit) this.#incoming.push(value)
    else {
      const message = `A subscription fell ${this.#limit} events behind and was ended. Read faster, or raise maxQueued.`
      this.#failure = new BelayError('subscription-overflow', message)
      this.end()
    }
  }

  end(): void {
    this.#leave?.()
    this.#leave = undefined
    for (const resolve of this.#waiting.splice(0)) resolve(DONE)
  }

  next(): Promise<Next<Event>> {
    if (this.#outgoing.length === 0) this.#outgoing = this.#incoming.splice(0).reverse()
    const value = this.#outgoing.pop()
    if (value) return Promise.resolve({ done: false, value })
    if (this.#leave) return new Promise((resolve) => this.#waiting.push(resolve))
    const failure = this.#failure
    this.#failure = undefined
    return failure ? Promise.reject(failure) : Promise.resolve(DONE)
  }

  async return(): Promise<Next<Event>> {
    this.#incoming = []
    this.#outgoing = []
    this.#failure = undefined
    this.end()
    return DONE
  }

  [Symbol.asyncIterator](): this {
    return this
  }
}
