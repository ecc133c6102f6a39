// Follows a session for as long as it lives, as a page does.
import { deepEqual } from 'node:assert/strict'
import { applyEvent, type Message } from 'belay-agent'
import type { Session } from 'belay-agent/session'
import { eventually } from './wait.ts'

export class Follower {
  readonly #session: Session
  #messages: Message[] = []
  #lastId: number | undefined
  #connection = new AbortController()
  #reading: Promise<void>
  #error: unknown

  constructor(session: Session) {
    this.#session = session
    this.#reading = this.#read()
  }

  /** Its folded events must come to equal the stored messages. */
  check(): Promise<void> {
    if (this.#error) throw this.#error
    return eventually(async () => {
      const stored = await this.#session.messages()
      deepEqual(this.#messages, stored)
    }).catch((error: Error) => {
      throw new Error(`A follower differs from the store.\n${error.message}`)
    })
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
    try {
      for await (const event of this.#session.events({ after: this.#lastId, signal: this.#connection.signal })) {
        this.#messages = applyEvent(this.#messages, event)
        this.#lastId = event.id ?? this.#lastId
      }
    } catch (error) {
      this.#error = error
    }
  }
}
