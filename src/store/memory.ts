import type { Message } from '../messages/index.ts'
import {
  type Change,
  inRange,
  type LoggedEvent,
  type MessageRange,
  type SessionQuery,
  type SessionRecord,
  type SessionStore,
  sessionExists,
  sessionNotFound,
} from '../record/index.ts'
import { storeClosed } from './errors.ts'
import { canonical, type Page, type Position, pageBounds, toPage } from './query.ts'
import { type Listener, Watchers } from './watchers.ts'

/** Everything is kept as JSON text, so that values come back as they would from a database. */
interface Stored {
  record: string
  messages: Map<string, Row>
  inOrder: Row[]
  events: { id: number; json: string }[]
}

interface Row {
  id: string
  json: string
}

/** Keeps sessions until the process ends. For tests, and for conversations that need not last. */
export class MemoryStore implements SessionStore {
  #open: Map<string, Stored> | undefined = new Map()
  readonly #watchers = new Watchers(() => {
    const keepAlive = setInterval(() => {}, 2 ** 30)
    return () => clearInterval(keepAlive)
  })

  get #sessions(): Map<string, Stored> {
    if (!this.#open) throw storeClosed()
    return this.#open
  }

  async create(record: SessionRecord, messages: readonly Message[] = []): Promise<void> {
    const { id } = record.info
    if (this.#sessions.has(id)) throw sessionExists(id)
    const stored = { record: JSON.stringify(record), messages: new Map(), inOrder: [], events: [] }
    for (const message of messages) put(stored, toRow(message))
    this.#sessions.set(id, stored)
    this.#watchers.notify(id, stored.record)
  }

  async get(sessionId: string): Promise<SessionRecord | undefined> {
    const stored = this.#sessions.get(sessionId)
    return stored && JSON.parse(stored.record)
  }

  async list(query: SessionQuery = {}): Promise<Page> {
    const { limit, before } = pageBounds(query)
    const records = [...this.#sessions.values()]
      .map(({ record }): SessionRecord => JSON.parse(record))
      .filter((record) => matches(record, query) && (!before || compare(positionOf(record), before) < 0))
      .sort((a, b) => compare(positionOf(b), positionOf(a)))
    return toPage(records, limit)
  }

  async messages(sessionId: string, range?: MessageRange): Promise<Message[]> {
    const all = this.#sessions.get(sessionId)?.inOrder ?? []
    return (range ? inRange(all, range) : all).map(({ json }) => JSON.parse(json))
  }

  async events(sessionId: string, after: number): Promise<LoggedEvent[]> {
    const events = this.#sessions.get(sessionId)?.events ?? []
    return events.slice(events.findLastIndex(({ id }) => id <= after) + 1).map(({ json }) => JSON.parse(json))
  }

  async update(
    sessionId: string,
    change: (record: SessionRecord, now: number) => Change | undefined,
  ): Promise<SessionRecord> {
    const stored = this.#sessions.get(sessionId)
    if (!stored) throw sessionNotFound(sessionId)
    const current: SessionRecord = JSON.parse(stored.record)
    const revision = current.revision + 1
    const next = change(current, Date.now())
    if (!next) return JSON.parse(stored.record)

    // Whatever can throw comes before the first write.
    const record = JSON.stringify({ ...next.record, revision })
    const messages = next.messages?.map(toRow) ?? []
    const events = next.events?.map((event) => ({ id: event.id, json: JSON.stringify(event) })) ?? []
    const { after } = next.record.log

    stored.record = record
    for (const id of next.remove ?? []) stored.messages.delete(id)
    if (next.remove?.length) stored.inOrder = [...stored.messages.values()]
    for (const row of messages) put(stored, row)
    for (const event of events) stored.events.push(event)
    if ((stored.events[0]?.id ?? Infinity) <= after) stored.events = stored.events.filter(({ id }) => id > after)
    this.#watchers.notify(sessionId, record)
    return JSON.parse(record)
  }

  async delete(sessionId: string): Promise<void> {
    if (this.#sessions.delete(sessionId)) this.#watchers.notify(sessionId, undefined)
  }

  watch(sessionId: string, listener: Listener): () => void {
    if (!this.#open) throw storeClosed()
    return this.#watchers.add(sessionId, listener)
  }

  async close(): Promise<void> {
    this.#open = undefined
    this.#watchers.clear()
  }
}

function toRow(message: Message): Row {
  return { id: message.id, json: JSON.stringify(message) }
}

function put({ messages, inOrder }: Stored, row: Row): void {
  const old = messages.get(row.id)
  if (old) old.json = row.json
  else {
    messages.set(row.id, row)
    inOrder.push(row)
  }
}

function matches({ info }: SessionRecord, { worktree, metadata = {} }: SessionQuery): boolean {
  if (worktree !== undefined && info.worktree !== worktree) return false
  const own = new Map(Object.entries(info.metadata))
  return Object.entries(metadata).every(([key, value]) => canonical(own.get(key)) === canonical(value))
}

function positionOf({ info }: SessionRecord): Position {
  return [info.updatedAt, info.id]
}

function compare([timeA, idA]: Position, [timeB, idB]: Position): number {
  return timeA - timeB || Number(idA > idB) - Number(idA < idB)
}
