import { randomUUID } from 'node:crypto'
import type { Client } from 'pg'
import { fromColumn, toColumn } from '../sql/queries.ts'
import type { Db } from '../sql/schema.ts'
import type { Watched } from '../sql/store.ts'
import { announce, CHANNEL } from './driver.ts'

const RECONNECT_MS = 250
const SAFETY_POLL_MS = 5_000

/** `pg` has these, but its types do not. */
type Listening = Client & { unref(): void; ref(): void }

/**
 * Tells other stores about each write. A notification only says which record to read, and any may be lost, so all
 * watched records are also read after each reconnection and every few seconds.
 */
export class Notifications {
  readonly #db: Db
  readonly #newClient: () => Client
  /** The prefix of this store's own notifications, which it ignores. */
  readonly #sender = randomUUID()
  /** The sessions that are being read, and whether each has changed again since. */
  readonly #reading = new Map<string, boolean>()
  #watched: Watched | undefined
  /** Kept open between watches, because each turn begins a new one. */
  #client: Listening | undefined
  #reconnection: NodeJS.Timeout | undefined

  constructor(db: Db, newClient: () => Client) {
    this.#db = db
    this.#newClient = newClient
  }

  announce(transaction: Db, sessionId: string): Promise<void> {
    return announce(transaction, this.#sender + toColumn(sessionId))
  }

  listen(watched: Watched): () => void {
    this.#watched = watched
    this.#connect()
    // This timer, and not the connection, keeps the process alive.
    const poll = setTimeout(async () => {
      const client = this.#client
      // A connection that was dropped without notice fails only when it is used, so use it.
      client?.query('select').catch(() => this.#drop(client))
      await this.#refreshAll()
      if (this.#watched === watched) poll.refresh()
    }, SAFETY_POLL_MS)
    return () => {
      this.#watched = undefined
      clearTimeout(poll)
      clearTimeout(this.#reconnection)
    }
  }

  async close(): Promise<void> {
    const client = this.#client
    this.#client = undefined
    client?.ref()
    await client?.end()
  }

  #connect(): void {
    if (this.#client || !this.#watched) return
    let client: Listening
    try {
      client = this.#newClient() as Listening
    } catch {
      // Creating a client reads the certificates, which may be in the middle of a renewal.
      this.#reconnect()
      return
    }
    this.#client = client
    client.on('error', () => this.#drop(client))
    client.on('notification', ({ payload = '' }) => this.#onNotification(payload))
    const start = async (): Promise<void> => {
      await client.connect()
      await client.query(`listen ${CHANNEL}`)
      if (this.#client === client) client.unref()
      await this.#refreshAll()
    }
    start().catch(() => this.#drop(client))
  }

  #drop(client: Listening): void {
    if (this.#client !== client) return
    this.#client = undefined
    void client.end()
    this.#reconnect()
  }

  #reconnect(): void {
    if (this.#watched) this.#reconnection = setTimeout(() => this.#connect(), RECONNECT_MS)
  }

  #onNotification(payload: string): void {
    if (payload.startsWith(this.#sender)) return
    try {
      void this.#refresh(fromColumn(payload.slice(this.#sender.length)))
    } catch {
      // Another program has used the channel.
    }
  }

  /** One at a time, to leave the connections to writers. */
  async #refreshAll(): Promise<void> {
    for (const sessionId of this.#watched?.all() ?? []) await this.#refresh(sessionId)
  }

  async #refresh(sessionId: string): Promise<void> {
    if (this.#reading.has(sessionId)) return void this.#reading.set(sessionId, true)
    while (this.#watched?.has(sessionId) && this.#reading.get(sessionId) !== false) {
      this.#reading.set(sessionId, false)
      // The next reconnection or poll makes up for a read that fails.
      await this.#watched.refresh(this.#db, sessionId).catch(() => {})
    }
    this.#reading.delete(sessionId)
  }
}
