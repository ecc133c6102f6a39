import type { AgentEvent, Message, SessionInfo } from '../messages/index.ts'
import type { SessionRecord } from './session-record.ts'

/**
 * Where sessions are kept. It needs to understand none of what it keeps: leases, stops and approvals are all built on
 * `update`. Every value is JSON and must come back the same, as a copy. `belay-agent/testing` has a suite to check one.
 */
export interface SessionStore {
  /** Rejects with the code `session-exists` if the id is taken. */
  create(record: SessionRecord, messages?: readonly Message[]): Promise<void>
  get(sessionId: string): Promise<SessionRecord | undefined>
  /** Latest `updatedAt` first. */
  list(query?: SessionQuery): Promise<{ records: SessionRecord[]; cursor?: string }>
  /**
   * In the order in which they were first written. Empty for an unknown session, as is `events`.
   * A store may ignore `range` and give them all, but long sessions are then slower.
   */
  messages(sessionId: string, range?: MessageRange): Promise<Message[]>
  /** The logged events whose ids are greater than `after`, in order. */
  events(sessionId: string, after: number): Promise<LoggedEvent[]>
  /**
   * Reads the record, asks `change` what to write, and writes all of that or none, with no other write in between.
   * Resolves with the record as it then stands. Rejects with what `change` throws, or with the code `session-not-found`.
   * `now` is the store's clock, which all its users share.
   */
  update(
    sessionId: string,
    change: (record: SessionRecord, now: number) => Change | undefined,
    hints?: {
      /** It only stores streamed text, so a busy store may let other sessions' writes go first. */
      canWait?: boolean
    },
  ): Promise<SessionRecord>
  /** Removes the session with its messages and events, if it exists. */
  delete(sessionId: string): Promise<void>
  /**
   * Calls `listener` with the record soon after each write by any process, or with nothing once it is deleted.
   * It may skip to the latest and may repeat itself. Returns the way to stop. While it watches, the process stays alive.
   */
  watch(sessionId: string, listener: (record: SessionRecord | undefined) => void): () => void
  close(): Promise<void>
}

export interface SessionQuery {
  /** Only sessions whose metadata has these values for these keys. */
  metadata?: SessionInfo['metadata']
  worktree?: string
  /** 100 by default. */
  limit?: number
  cursor?: string
}

/**
 * The first `limit` messages from the id `from`, or the last `limit` up to the id `to` or to the end. The message that
 * is named is included. If the session has no such message, the range is empty.
 */
export type MessageRange = { from: string; to?: never; limit: number } | { from?: never; to?: string; limit: number }

export interface Change {
  /** The store sets its `revision`. */
  record: SessionRecord
  /** Each replaces the message with its id, or else is appended. */
  messages?: readonly Message[]
  /**
   * The objects in `messages` that differ from what is stored only by `events`. A store may ignore this. Or it may leave
   * such a message as it is, keep the events until the message is next written, and apply them to it at each read.
   * A copy of a change lacks this property, so a store that transforms changes for another has them written whole.
   */
  growing?: readonly Message[]
  /** Message ids. */
  remove?: readonly string[]
  /** Appended to the log. The store may drop those up to `record.log.after`. */
  events?: readonly LoggedEvent[]
}

export type LoggedEvent = AgentEvent & { id: number }
