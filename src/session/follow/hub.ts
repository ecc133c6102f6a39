import type { EventPublisher } from '../../agent/index.ts'
import { type AgentEvent, BelayError, type EventOf, newId } from '../../messages/index.ts'
import { addTo, guarded } from '../../scope/index.ts'
import { EventQueue } from './event-queue.ts'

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
  /** By session id. The subscribers to all sessions are under `undefined`. */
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

  /** Returns the unsubscribe function. A callback that throws or rejects causes a process warning. */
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
    if (subscription instanceof EventQueue) subscription.end()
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
    const queue: EventQueue<HubEvent> = new EventQueue(this.#maxQueued, leave)
    return queue
  }

  #add(key: string | undefined, wants: Omit<Subscriber, 'since'>): () => void {
    return addTo(this.#subscribers, key, { ...wants, since: this.#published })
  }
}

function setOf(types: EventType | readonly EventType[]): Set<EventType> {
  return new Set([types].flat())
}
