import type { RunEvent } from '../../messages/index.ts'
import { Backlog } from './backlog.ts'

type Next = IteratorResult<RunEvent, undefined>

const DONE: Next = { done: true, value: undefined }

/** A run's events, for any number of readers. Each gets them all, from the start and at its own pace. */
export class Feed {
  readonly #all = new Backlog()
  readonly #readers = new Set<Reader>()

  push(event: RunEvent): void {
    this.#all.push(event)
    for (const reader of this.#readers) reader.push(event)
  }

  read(): AsyncIterableIterator<RunEvent> {
    const reader: Reader = new Reader(this.#all.copy(), () => this.#readers.delete(reader))
    this.#readers.add(reader)
    return reader
  }
}

// Written by hand: a generator costs several promises for each delta, and cannot be left while it waits.
class Reader implements AsyncIterableIterator<RunEvent> {
  readonly #backlog: Backlog
  readonly #leave: () => void
  readonly #waiting: ((next: Next) => void)[] = []
  #done = false

  constructor(backlog: Backlog, leave: () => void) {
    this.#backlog = backlog
    this.#leave = leave
  }

  push(event: RunEvent): void {
    const resolve = this.#waiting.shift()
    if (resolve) resolve(this.#deliver(event))
    else this.#backlog.push(event)
  }

  next(): Promise<Next> {
    if (this.#done) return Promise.resolve(DONE)
    const event = this.#backlog.shift()
    return event ? Promise.resolve(this.#deliver(event)) : new Promise((resolve) => this.#waiting.push(resolve))
  }

  async return(): Promise<Next> {
    this.#done = true
    this.#leave()
    for (const resolve of this.#waiting.splice(0)) resolve(DONE)
    return DONE
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  #deliver(value: RunEvent): Next {
    if (value.type === 'finish') void this.return()
    return { done: false, value }
  }
}
