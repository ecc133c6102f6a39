// Reads a session in every way that a client can, and checks that all give the stored messages.
import { ok } from 'node:assert/strict'
import { applyEvent, type Message } from 'belay-agent'
import type { Session } from 'belay-agent/session'
import { assertSame, eventually } from './checks.ts'
import type { Dice } from './dice.ts'

export class Readers {
  readonly #session: Session
  readonly #random: Dice
  readonly #count: (what: string) => void
  /** These follow the session for as long as it lives. */
  readonly #lasting: Follower[]
  /** These joined during a turn, and leave after the next check. */
  readonly #passing: Follower[] = []

  constructor(session: Session, random: Dice, count: (what: string) => void) {
    this.#session = session
    this.#random = random
    this.#count = count
    this.#lasting = [new Follower(session), new Follower(session, 1 + random.below(10))]
  }

  /** Call it while a turn runs. */
  maybeJoin(): void {
    const tail = this.#random.pick([undefined, 1, 3, 20])
    if (this.#random.percent(25)) this.#passing.push(new Follower(this.#session, tail))
  }

  async check(): Promise<void> {
    const random = this.#random
    if (random.percent(15)) {
      await random.pick(this.#lasting).reconnect()
      this.#count('readers: reconnections')
    }
    const followers = [...this.#lasting, ...this.#passing]
    const limit = random.percent(20) ? random.pick([1, 2, 7, 50]) : undefined
    // A turn can get a patch after it has ended, so the stored messages are read anew for each try.
    await eventually(async () => {
      const stored = await this.#session.messages()
      for (const follower of followers) follower.assertHas(stored)
      if (limit) assertSame(await this.#joinPages(limit), stored, `Pages of ${limit} differ from the store.`)
    })
    for (const { tail } of followers) this.#count(`readers: ${tail ? 'tail' : 'whole'} followers compared`)
    if (limit) this.#count('readers: pages joined')
    for (const follower of this.#passing.splice(0)) await follower.close()
  }

  async close(): Promise<void> {
    for (const follower of [...this.#lasting, ...this.#passing]) await follower.close()
  }

  async #joinPages(limit: number): Promise<Message[]> {
    const joined: Message[] = []
    for (;;) {
      const page = await this.#session.messages({ limit, before: joined[0]?.id })
      ok(page.length <= limit, 'A page is longer than its limit.')
      joined.unshift(...page)
      if (page.length < limit) return joined
    }
  }
}

/** Folds a session's events, as a page does. */
class Follower {
  readonly tail: number | undefined
  readonly #session: Session
  #messages: Message[] = []
  /** Set if earlier messages were left out. */
  #cursor: string | undefined
  #lastId: number | undefined
  #connection = new AbortController()
  #reading: Promise<void>
  #error: unknown

  constructor(session: Session, tail?: number) {
    this.#session = session
    this.tail = tail
    this.#reading = this.#read()
  }

  assertHas(stored: Message[]): void {
    if (this.#error) throw this.#error
    const start = this.#cursor === undefined ? 0 : stored.findIndex(({ id }) => id === this.#cursor)
    assertSame(this.#messages, stored.slice(start), `A follower with the tail ${this.tail} differs from the store.`)
    ok(this.#messages.length >= Math.min(this.tail ?? stored.length, stored.length), 'A follower has too few messages.')
  }

  /** Drops the connection, and goes on from the last event that it saw. */
  async reconnect(): Promise<void> {
    await this.close()
    this.#connection = new AbortController()
    this.#reading = this.#read()
  }

  async close(): Promise<void> {
    this.#connection.abort()
    await this.#reading
  }

  async #read(): Promise<void> {
    const options = { after: this.#lastId, tail: this.tail, signal: this.#connection.signal }
    try {
      for await (const event of this.#session.events(options)) {
        if (event.type === 'session.messages') this.#cursor = event.cursor
        this.#messages = applyEvent(this.#messages, event)
        this.#lastId = event.id ?? this.#lastId
      }
    } catch (error) {
      this.#error = error
    }
  }
}
