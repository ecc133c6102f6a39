import { randomUUID } from 'node:crypto'
import type { z } from 'zod'
import { BelayError, isLinkDown, LINK_DOWN, messageOf } from '../../messages/index.ts'
import { atMost, detached, GAVE_UP } from '../../scope/index.ts'
import { type Method, type Params, PROTOCOL } from '../protocol.ts'
import { Connection } from './connection.ts'
import type { Transport } from './transport.ts'

export interface LinkOptions {
  open(): Transport | Promise<Transport>
  silenceMs: number
  connectMs: number
}

/** How long closing waits for the far side to end its commands. */
const GOODBYE_MS = 5_000

/** The way to one far side. It has at most one connection at a time, and makes another when that is needed. */
export class Link {
  readonly #options: LinkOptions
  readonly #client = randomUUID()
  #connecting: Promise<Connection> | undefined
  #current: Connection | undefined
  #attempts = 0
  #isClosed = false

  constructor(options: LinkOptions) {
    this.#options = options
  }

  /** The latest connection that was made, which may have been lost since. */
  get current(): Connection | undefined {
    return this.#current
  }

  /** Rejects if there is none and none can be made. */
  connection(): Promise<Connection> {
    if (this.#isClosed) return Promise.reject(new BelayError(LINK_DOWN.unreachable, 'The workspace has been closed.'))
    if (this.#current?.isAlive && !this.#current.wasClosed) return Promise.resolve(this.#current)
    this.#connecting ??= detached(() => this.#connect()).finally(() => (this.#connecting = undefined))
    return this.#connecting
  }

  /** Like `connection`, but it gives up when `signal` fires. */
  async connectionUnless(signal: AbortSignal | undefined): Promise<Connection> {
    signal?.throwIfAborted()
    let abort = (): void => {}
    const aborted = new Promise<never>((_, reject) => (abort = () => reject(signal?.reason)))
    signal?.addEventListener('abort', abort)
    const connection = await Promise.race([this.connection(), aborted]).finally(() =>
      signal?.removeEventListener('abort', abort),
    )
    signal?.throwIfAborted()
    return connection
  }

  /** Sends a request once. */
  async request<Name extends Method, Value>(
    method: Name,
    params: Params<Name>,
    schema: z.ZodType<Value>,
  ): Promise<Value> {
    return (await this.connection()).request(method, params, schema)
  }

  /** For a request that does no harm if it arrives twice. If the link is lost under it, it is sent once more. */
  async ask<Name extends Method, Value>(method: Name, params: Params<Name>, schema: z.ZodType<Value>): Promise<Value> {
    const connection = await this.connection()
    return connection.request(method, params, schema).catch((error: unknown) => {
      const wasLost = isLinkDown(error) && error.code === LINK_DOWN.unreachable && !connection.isAlive
      if (!wasLost || connection.wasClosed) throw error
      return this.request(method, params, schema)
    })
  }

  /** Ends the connection, and with it the far side's commands. The next request makes another. */
  async disconnect(): Promise<void> {
    await atMost(GOODBYE_MS, this.#connecting).catch(() => {})
    await this.#current?.close(GOODBYE_MS)
  }

  close(): Promise<void> {
    this.#isClosed = true
    return this.disconnect()
  }

  async #connect(): Promise<Connection> {
    const { silenceMs, connectMs } = this.#options
    const connection = new Connection(await this.#open())
    await connection.greet(
      { protocol: PROTOCOL, client: this.#client, attempt: ++this.#attempts, silenceMs },
      connectMs,
    )
    this.#current = connection
    if (this.#isClosed) await connection.close(GOODBYE_MS)
    return connection
  }

  async #open(): Promise<Transport> {
    const { open, connectMs } = this.#options
    const unreachable = (why: string, cause?: unknown): BelayError =>
      new BelayError(LINK_DOWN.unreachable, `The workspace cannot be reached, as ${why}`, { cause })
    const opening = Promise.resolve().then(open)
    const transport = await atMost(connectMs, opening).catch((error: unknown) => {
      throw unreachable(`connecting failed: ${messageOf(error)}`, error)
    })
    if (transport !== GAVE_UP) return transport
    opening.then((late) => late.end()).catch(() => {})
    throw unreachable(`connecting took over ${connectMs / 1000} s.`)
  }
}
