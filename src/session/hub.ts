import type { EventPublisher } from '../agent/index.ts'
import { type AgentEvent, BelayError, type EventOf, newId } from '../messages/index.ts'
import { guarded } from '../scope/index.ts'

type EventType = AgentEvent['type']

/** An event as subscribers get it. Checking `type` narrows `event`. */
export type HubEvent<T extends EventType = EventType> = {
  [K in T]: Readonly<{ id: string; sessionId: string; type: K; event: EventOf<K> }>
}[T]

export type Subscription<T extends EventType = EventType> = AsyncIterableIterator<HubEvent<T>>

export interface SubscribeOptions {
  /** All sessions by default. */
  sessionId?: string
}

export interface EventHubOptions {
  /** How many events a subscription may fall behind before it ends with an error. 50,000 by default. */
  maxQueued?: number
}

interface Subscriber {
  types: ReadonlySet<EventType> | undefined
  /** How many events had been published when it registered. */
  since: number
  deliver(event: HubEvent): void
  end?(): void
}

/**
 * Hands each published event to those who subscribed before it, in order, and waits for none of them.
 *
 * @example
 * for await (const { event } of hub.subscribe(['text-delta'], { sessionId })) process.stdout.write(event.text)
 */
export class EventHub implements EventPublisher {
  /** Those of all sessions are under `undefined`. */
  readonly #subscribers = new Map<string | undefined, Set<Subscriber>>()
  readonly #due: [serial: number, event: HubEvent][] = []
  readonly #maxQueued: number
  #published = 0

  constructor({ maxQueued = 50_000 }: EventHubOptions = {}) {
    if (!(maxQueued >= 1)) throw new BelayError('invalid-option', `maxQueued must be 1 or more, not ${maxQueued}.`)
    this.#maxQueued = maxQueued
  }

  publish({ sessionId, event }: { sessionId: string; event: AgentEvent }): void {
    if (!this.#subscribers.has(sessionId) && !this.#subscribers.has(undefined)) return
    const wrapped = Object.freeze({ id: newId('evt'), sessionId, type: event.type, event }) as HubEvent
    // A callback may publish. Queueing keeps the order the same for all subscribers.
    if (this.#due.push([++this.#published, wrapped]) > 1) return
    for (const [serial, next] of this.#due) {
      this.#dispatch(next.sessionId, serial, next)
      this.#dispatch(undefined, serial, next)
    }
    this.#due.length = 0
  }

  subscribe<T extends EventType>(types: T | readonly T[], { sessionId }: SubscribeOptions = {}): Subscription<T> {
    return this.#iterate(setOf(types), sessionId) as Subscription<T>
  }

  subscribeAll({ sessionId }: SubscribeOptions = {}): Subscription {
    return this.#iterate(undefined, sessionId)
  }

  /** Returns the way to unsubscribe. A callback that throws or rejects causes a process warning. */
  subscribeCallback<T extends EventType = EventType>(
    options: SubscribeOptions & { types?: T | readonly T[]; callback: (event: HubEvent<T>) => unknown },
  ): () => void {
    const { types, sessionId, callback } = options
    if (typeof callback !== 'function') throw new BelayError('invalid-input', 'A subscriber needs a callback function.')
    return this.#add(sessionId, {
      types: types && setOf(types),
      deliver: (event) => guarded('An event subscriber', () => callback(event as HubEvent<T>)),
    })
  }

  subscribeAllCallback(callback: (event: HubEvent) => unknown, { sessionId }: SubscribeOptions = {}): () => void {
    return this.subscribeCallback({ sessionId, callback })
  }

  /** Ends the iteration, after the events that it has been sent already. */
  closeSubscription(subscription: AsyncIterable<unknown>): void {
    if (subscription instanceof Queue) subscription.end()
  }

  /** Closes every subscription and removes every callback. */
  reset(): void {
    for (const subscribers of this.#subscribers.values()) {
      for (const subscriber of subscribers) subscriber.end?.()
      subscribers.clear()
    }
    this.#subscribers.clear()
  }

  #dispatch(key: string | undefined, serial: number, event: HubEvent): void {
    for (const { since, types, deliver } of this.#subscribers.get(key) ?? []) {
      if (since < serial && (!types || types.has(event.type))) deliver(event)
    }
  }

  #iterate(types: Subscriber['types'], sessionId: string | undefined): Subscription {
    const leave = this.#add(sessionId, { types, deliver: (event) => queue.push(event), end: () => queue.end() })
    const queue: Queue = new Queue(this.#maxQueued, leave)
    return queue
  }

  #add(key: string | undefined, wants: Omit<Subscriber, 'since'>): () => void {
    const subscriber = { ...wants, since: this.#published }
    const subscribers = this.#subscribers.get(key) ?? new Set()
    this.#subscribers.set(key, subscribers.add(subscriber))
    return () => {
      if (subscribers.delete(subscriber) && subscribers.size === 0) this.#subscribers.delete(key)
    }
  }
}

function setOf(types: EventType | readonly EventType[]): Set<EventType> {
  return new Set([types].flat())
}

type Next = IteratorResult<HubEvent, undefined>

const DONE: Next = { done: true, value: undefined }

// Not a generator, which would register only at its first `next`, and could not be left while it waits.
class Queue implements Subscription {
  readonly #limit: number
  readonly #waiting: ((next: Next) => void)[] = []
  /** Two stacks, since `shift` copies a long array. */
  #incoming: HubEvent[] = []
  #outgoing: HubEvent[] = []
  /** Absent once no more events will come. */
  #leave: (() => void) | undefined
  #failure: BelayError | undefined

  constructor(limit: number, leave: () => void) {
    this.#limit = limit
    this.#leave = leave
  }

  push(value: HubEvent): void {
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

  next(): Promise<Next> {
    if (this.#outgoing.length === 0) this.#outgoing = this.#incoming.splice(0).reverse()
    const value = this.#outgoing.pop()
    if (value) return Promise.resolve({ done: false, value })
    if (this.#leave) return new Promise((resolve) => this.#waiting.push(resolve))
    const failure = this.#failure
    this.#failure = undefined
    return failure ? Promise.reject(failure) : Promise.resolve(DONE)
  }

  async return(): Promise<Next> {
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
