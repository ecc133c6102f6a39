import { beginsTurn, type Message, messageNotFound } from '../messages/index.ts'
import type { MessageRange, SessionStore } from './store.ts'

/** A search reads a few messages first, since most turns are short, and then more at a time. */
const FIRST_PAGE = 8
const LONGEST_PAGE = 512

const NO_LIMIT = Number.MAX_SAFE_INTEGER

export function inRange<T extends { id: string }>(messages: readonly T[], { from, to, limit }: MessageRange): T[] {
  const named = from ?? to
  const at = named === undefined ? messages.length - 1 : messages.findLastIndex(({ id }) => id === named)
  if (at < 0) return []
  return from === undefined ? messages.slice(Math.max(at + 1 - limit, 0), at + 1) : messages.slice(at, at + limit)
}

/** Reads parts of one conversation. Use one for a single job, since a store that ignores ranges is asked only once. */
export class MessageReader {
  readonly #store: SessionStore
  readonly #sessionId: string
  #all: Message[] | undefined

  constructor(store: SessionStore, sessionId: string) {
    this.#store = store
    this.#sessionId = sessionId
  }

  async all(): Promise<Message[]> {
    return this.#all ?? this.#store.messages(this.#sessionId)
  }

  async range(range: MessageRange): Promise<Message[]> {
    const given = this.#all ?? (await this.#store.messages(this.#sessionId, range))
    const chosen = inRange(given, range)
    if (chosen.length < given.length) this.#all = given
    return chosen
  }

  async find(messageId: string): Promise<Message | undefined> {
    return (await this.range({ from: messageId, limit: 1 }))[0]
  }

  /** A message and all after it. Empty if there is no such message. */
  from(messageId: string): Promise<Message[]> {
    return this.range({ from: messageId, limit: NO_LIMIT })
  }

  /** The last `limit` messages before the message `before`, or before the end. */
  async page(limit = NO_LIMIT - 1, before?: string): Promise<Message[]> {
    if (before === undefined) return this.range({ limit })
    const messages = await this.range({ to: before, limit: limit + 1 })
    if (!messages.pop()) throw messageNotFound(before)
    return messages
  }

  /** The turns that hold the last `count` messages. */
  async lastTurns(count = 1): Promise<Message[]> {
    return this.#fromTurnStart(await this.range({ limit: count }))
  }

  /** The turn that a message is in and all after it, or all of the conversation if an undo has deleted the message. */
  async reaching(messageId: string): Promise<Message[]> {
    const turns = await this.#fromTurnStart(await this.from(messageId))
    return turns.length > 0 ? turns : this.all()
  }

  /** The turn that a message is in, from its prompt on. Empty if there is no such turn. */
  async turn(messageId: string): Promise<Message[]> {
    const first = await this.range({ from: messageId, limit: FIRST_PAGE })
    const turn = await this.#fromTurnStart(await this.#untilNextTurn(first))
    return turn[0] && beginsTurn(turn[0]) ? turn : []
  }

  /** Adds the turn that comes before some whole turns. Before none, that is the last turn. */
  async withTurnBefore(turns: Message[]): Promise<Message[]> {
    return this.#fromTurnStart([...(await this.page(1, turns[0]?.id)), ...turns])
  }

  /** Adds the messages that come before `messages` in their first turn. */
  async #fromTurnStart(messages: Message[]): Promise<Message[]> {
    for (let limit = FIRST_PAGE; messages[0] && !beginsTurn(messages[0]); limit = longer(limit)) {
      const earlier = (await this.range({ to: messages[0].id, limit })).slice(0, -1)
      if (earlier.length === 0) break
      messages = [...earlier.slice(Math.max(earlier.findLastIndex(beginsTurn), 0)), ...messages]
    }
    return messages
  }

  /** The messages with these ids, which must be in their stored order. Neighbours are read together. */
  async byIds(ids: readonly string[]): Promise<Message[]> {
    const missing = new Set(ids)
    let found: Message[] = []
    for (const to of ids.toReversed()) {
      if (!missing.has(to)) continue
      const page = await this.range({ to, limit: missing.size })
      found = [...page.filter(({ id }) => missing.delete(id)), ...found]
      missing.delete(to)
    }
    return found
  }

  async #untilNextTurn(first: Message[]): Promise<Message[]> {
    const messages = first.slice(0, 1)
    for (let page = first, limit = FIRST_PAGE; ; ) {
      const next = page.findIndex((message, at) => at > 0 && beginsTurn(message))
      messages.push(...page.slice(1, next < 0 ? undefined : next))
      const last = page.at(-1)
      if (!last || next > 0 || page.length < limit) return messages
      limit = longer(limit)
      page = await this.range({ from: last.id, limit })
    }
  }
}

function longer(limit: number): number {
  return Math.min(limit * 2, LONGEST_PAGE)
}
