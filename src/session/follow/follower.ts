import { type AgentEvent, BelayError, checkCount, type SessionState } from '../../messages/index.ts'
import { epochOf, type LoggedEvent, openQuestions, type SessionRecord } from '../../record/index.ts'
import { Scope } from '../../scope/index.ts'
import type { Services } from '../services.ts'
import { readSnapshot } from './snapshot.ts'

/** Pass the last `id` that you saw as `after`, to go on from there. `session.updated` has none. */
export type FollowedEvent = AgentEvent & { sessionId: string; id?: number }

export interface FollowOptions {
  /** Without it, the events begin with the messages so far, and then the running turn from its start. */
  after?: number | string
  /**
   * Keeps each `session.messages` to the turns that hold the last `tail` messages, or with 0, to none. Its `cursor`
   * leads to the earlier ones.
   */
  tail?: number
  /** Ends the events. */
  signal?: AbortSignal
}

/** A reader that is further behind than this reads from the log instead, so it costs no memory. */
const MAX_LIVE = 1_000

/**
 * A session's events from any point on, whichever process runs it. The stored log decides what comes next;
 * events heard in this process are only a short cut, taken when they follow on without a gap.
 */
export class Follower implements AsyncIterableIterator<FollowedEvent> {
  readonly #services: Services
  readonly #sessionId: string
  readonly #tail: number | undefined
  readonly #scope: Scope
  readonly #events: AsyncGenerator<AgentEvent & { id?: number }>
  readonly #live: LoggedEvent[] = []
  #cursor: number | undefined
  /** The record as it was when the follower began, and as it is now. */
  #first: SessionRecord | undefined
  #latest: SessionRecord | undefined
  #failure: unknown
  #wake = (): void => {}

  constructor(services: Services, sessionId: string, { after, tail, signal }: FollowOptions = {}) {
    this.#tail = tail === undefined ? undefined : checkCount('tail', tail, 0)
    this.#cursor = after === undefined ? undefined : Number(after)
    if (after !== undefined && !Number.isSafeInteger(this.#cursor)) {
      throw new BelayError('invalid-input', `after must be the id of an event, not ${JSON.stringify(after)}.`)
    }
    const { leases, records, lifetime } = services
    this.#services = services
    this.#sessionId = sessionId
    this.#scope = new Scope({ parent: lifetime, signal })
    this.#events = this.#follow()
    const unlisten = leases.listen(sessionId, (event) => this.#hear(event))
    const unwatch = records.watch(
      sessionId,
      (record) => this.#see(record),
      (error) => this.#end(error),
    )
    this.#scope.onStop(() => {
      unlisten()
      unwatch()
      this.#wake()
      void this.#scope.close()
    })
  }

  /** The record, once every event up to it has been read. */
  get caughtUpWith(): SessionRecord | undefined {
    return this.#latest && (this.#cursor ?? -1) >= this.#latest.log.last ? this.#latest : undefined
  }

  async next(): Promise<IteratorResult<FollowedEvent, undefined>> {
    const { done, value } = await this.#events.next().catch((error: unknown) => {
      this.#end()
      // The runtime closed its store under a reader that was behind.
      if (this.#services.lifetime.stopped) return { done: true, value: undefined } as const
      throw error
    })
    return done ? { done, value: undefined } : { done: false, value: { ...value, sessionId: this.#sessionId } }
  }

  async return(): Promise<IteratorResult<FollowedEvent, undefined>> {
    this.#end()
    await this.#events.return(undefined)
    return { done: true, value: undefined }
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  async *#follow(): AsyncGenerator<AgentEvent & { id?: number }> {
    let shownState: string | undefined
    let compared: SessionRecord | undefined
    while (!this.#scope.forced) {
      const record = this.#latest
      const cursor = this.#cursor
      while (cursor !== undefined && (this.#live[0]?.id ?? Number.POSITIVE_INFINITY) <= cursor) this.#live.shift()
      const live = this.#live[0]

      if (record && (cursor === undefined || !isInLog(cursor, record))) {
        yield await this.#snapshot(cursor === undefined ? (this.#first ?? record) : record)
        yield* questionsBeyondLog(this.#latest ?? record)
      } else if (live && live.id - 1 === cursor) {
        this.#cursor = live.id
        yield live
      } else if (record && cursor !== undefined && cursor < record.log.last) {
        yield* this.#readLog(cursor, record)
      } else if (record !== compared && record) {
        compared = record
        const state = stateOf(record)
        if (JSON.stringify(state) !== shownState) yield { type: 'session.updated', ...state }
        shownState = JSON.stringify(state)
      } else if (this.#scope.stopped) {
        break
      } else {
        await new Promise<void>((resolve) => (this.#wake = resolve))
      }
    }
    if (this.#failure) throw this.#failure
  }

  /** The messages may be newer than `record`. That is safe, as events that they already show change nothing. */
  async #snapshot(earliest: SessionRecord): Promise<AgentEvent & { id: number }> {
    const { record, ...messages } = await readSnapshot(this.#services.store, earliest, this.#tail)
    const { log, turn, epoch } = record
    this.#see(record)
    // A reader that was already following starts from the last run's beginning, so that it gets that run's `finish`.
    const wasFollowing = this.#cursor !== undefined || epoch !== earliest.epoch
    const id = turn || wasFollowing ? Math.max(log.start, log.after) : log.last
    this.#cursor = id
    return { type: 'session.messages', id, ...messages, status: { type: turn?.status ?? 'idle' } }
  }

  async *#readLog(cursor: number, { log }: SessionRecord): AsyncGenerator<LoggedEvent> {
    const { store } = this.#services
    const events = await store.events(this.#sessionId, cursor)
    // The log may have been cut short while it was read.
    this.#see(await store.get(this.#sessionId))
    if (this.#latest && !isInLog(cursor, this.#latest)) return
    for (const event of events) {
      if (this.#scope.forced) return
      this.#cursor = event.id
      yield event
    }
    this.#cursor = Math.max(this.#cursor ?? 0, log.last)
  }

  #hear(event: LoggedEvent): void {
    if (this.#live.push(event) > MAX_LIVE) this.#live.length = 0
    this.#wake()
  }

  #see(record: SessionRecord | undefined): void {
    if (!record || record.revision < (this.#latest?.revision ?? 0)) return
    this.#first ??= record
    this.#latest = record
    this.#wake()
  }

  /** If the session was deleted, the events just end, without an error. */
  #end(error?: unknown): void {
    if (!(error instanceof BelayError && error.code === 'session-not-found')) this.#failure ??= error
    this.#scope.stop('force', { source: 'user' })
  }
}

/** A durable question outlasts a reset of the log, and with it the event that asked it. */
function questionsBeyondLog(record: SessionRecord): AgentEvent[] {
  const { turn, log } = record
  if (!turn || log.after <= log.start) return []
  return openQuestions(record).flatMap(({ requestId, callId, name, args, durable }) =>
    durable?.waitsFor === 'permission'
      ? ({ type: 'permission-asked', runId: turn.runId, requestId, callId, name, args } as const)
      : [],
  )
}

/** Whether the log has every event after `cursor`. An id from a later epoch than the record's is not this session's. */
function isInLog(cursor: number, { log, epoch }: SessionRecord): boolean {
  return cursor >= log.after && epochOf(cursor) <= epoch
}

export function stateOf({ info, waiting, permissions: { mode, breakerOpen } }: SessionRecord): SessionState {
  return { info, waiting, permissions: { ...(mode && { mode }), breakerOpen } }
}
