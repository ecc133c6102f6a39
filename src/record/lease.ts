import { type AgentEvent, BelayError, type Message, messageOf } from '../messages/index.ts'
import { ChangedMessages, withGrowing } from './changed-messages.ts'
import { EventLog } from './event-log.ts'
import { dropHolder } from './holder.ts'
import type { Holder, SessionRecord } from './session-record.ts'
import type { LoggedEvent, SessionStore } from './store.ts'

export interface LeaseOptions {
  leaseMs: number
  /** Is called with each event as it is logged, before it is stored. */
  onLog?: (event: LoggedEvent) => void
}

type Changer = Parameters<SessionStore['update']>[1]
type Hints = Parameters<SessionStore['update']>[2]

/** A change to the record. It may be applied more than once, so it must set values and never add to them. */
export type Edit = (record: SessionRecord) => SessionRecord

/**
 * The sole right to change a session's conversation. Changes gather here and are stored together, in order, and every
 * write checks the epoch, so a holder that was taken for dead can write nothing more.
 */
export class Lease {
  readonly store: SessionStore
  readonly sessionId: string
  /** Is called when a write fails, or when the lease is lost. */
  onFailure: ((error: BelayError) => void) | undefined
  readonly #holder: Holder
  readonly #epoch: number
  readonly #leaseMs: number
  readonly #onLog: LeaseOptions['onLog']
  readonly #log: EventLog
  readonly #edits: Edit[] = []
  readonly #changed = new ChangedMessages()
  readonly #watchers = new Set<(record: SessionRecord) => void>()
  readonly #unwatch: () => void
  readonly #renewal: NodeJS.Timeout
  #stored: SessionRecord
  #writes: Promise<unknown> = Promise.resolve()
  #ending = false
  #released: Promise<void> | undefined

  /** Use `takeSession`, which first writes `holder` into the record. */
  constructor(store: SessionStore, record: SessionRecord, holder: Holder, options: LeaseOptions) {
    this.store = store
    this.sessionId = record.info.id
    this.#holder = holder
    this.#epoch = record.epoch
    this.#leaseMs = options.leaseMs
    this.#onLog = options.onLog
    this.#log = new EventLog(record.epoch)
    this.#stored = record
    this.#unwatch = store.watch(this.sessionId, (record) => this.#see(record))
    this.#renewal = setInterval(() => void this.flush().catch(() => {}), options.leaseMs / 3).unref()
  }

  /** The record as it will be after the next write. */
  get record(): SessionRecord {
    return this.#edits.reduce((record, edit) => edit(record), this.#stored)
  }

  /** Like `record`, on top of one that was just read. Returns `undefined` if the lease is ending or lost. */
  recordAfter(stored: SessionRecord): SessionRecord | undefined {
    this.#see(stored)
    return stored.epoch === this.#epoch && !this.#ending ? this.record : undefined
  }

  /** Whether it has gone without a write for so long that another process may have taken the session. */
  get isOverdue(): boolean {
    return Date.now() > (this.#stored.lease?.expiresAt ?? Number.POSITIVE_INFINITY)
  }

  /** Whether the lease is about to be released. */
  get ending(): boolean {
    return this.#ending
  }

  /** Calls `listener` after each write by any process, such as a stop. Returns the unsubscribe function. */
  watch(listener: (record: SessionRecord) => void): () => void {
    this.#watchers.add(listener)
    return () => this.#watchers.delete(listener)
  }

  edit(edit: Edit): void {
    this.#edits.push(edit)
  }

  /** Adds an event to the next write, along with the message that it changed. */
  log(event: AgentEvent, changed?: Message): void {
    if (changed) this.#changed.add(changed, event)
    const logged = this.#log.add(event)
    if (!this.#ending) this.#onLog?.(logged)
  }

  /** Makes every follower read the messages afresh, after a change that events do not describe. */
  resetLog(): void {
    this.#log.reset()
  }

  /** Stores what has gathered, and with it what `change` asks for. Nothing is lost if that fails. */
  flush(change?: Changer, hints?: Hints): Promise<SessionRecord> {
    const written = this.#writes.then(() => this.#write(change, hints))
    this.#writes = written.catch(() => {})
    return written
  }

  /** Stores the events that have gathered, if any. It never rejects, as a failure goes to `onFailure`. */
  async catchUp(): Promise<void> {
    if (this.#ending) await this.#writes
    else if (this.#log.pending.length > 0) await this.flush().catch(() => {})
  }

  /** From here on, followers get events only once they are stored, so that they read the final state. */
  beginEnding(): void {
    this.#ending = true
  }

  /** Stores what has gathered and frees the session, in one write. */
  release(): Promise<void> {
    this.beginEnding()
    this.#released ??= this.flush(({ lease: _, ...record }) => ({ record }))
      .then(() => {})
      .finally(() => this.abandon())
    return this.#released
  }

  /** Lets go without a write. The session then looks as it would after a crash, and is recovered likewise. */
  abandon(): void {
    this.#released = Promise.resolve()
    clearInterval(this.#renewal)
    this.#unwatch()
    dropHolder(this.#holder)
  }

  async #write(change: Changer | undefined, hints: Hints): Promise<SessionRecord> {
    const edits = [...this.#edits]
    const { messages, growing } = this.#changed.take()
    const events = [...this.#log.pending]
    const gathered: Changer = (stored, now) => {
      if (stored.epoch !== this.#epoch) throw this.#lost()
      // An earlier write released the lease, though its confirmation may have been lost.
      if (!stored.lease) return undefined
      const lease = { holder: this.#holder, expiresAt: now + this.#leaseMs }
      const record = {
        ...edits.reduce((record, edit) => edit(record), stored),
        lease,
        log: this.#log.bounds(stored.log, events),
      }
      const extra = change?.(record, now)
      return withGrowing(growing, {
        record,
        ...extra,
        messages: [...messages, ...(extra?.messages ?? [])],
        events: events.filter(({ id }) => id > stored.log.last),
      })
    }
    let record: SessionRecord
    try {
      record = await this.store.update(this.sessionId, gathered, hints)
    } catch (cause) {
      this.#changed.restore(messages)
      const error = storeError(cause)
      this.onFailure?.(error)
      throw error
    }
    this.#renewal.refresh()
    this.#edits.splice(0, edits.length)
    this.#log.stored(events.length)
    this.#see(record)
    return record
  }

  #see(record: SessionRecord | undefined): void {
    if (record && record.revision <= this.#stored.revision) return
    if (record?.epoch === this.#epoch) {
      this.#stored = record
      for (const watcher of this.#watchers) watcher(record)
    } else if (!this.#ending) this.onFailure?.(this.#lost())
  }

  #lost(): BelayError {
    const why = 'was deleted, or taken over while this process seemed dead'
    return new BelayError('lease-lost', `The session ${this.sessionId} ${why}. Open it again to see where it stands.`)
  }
}

export function storeError(cause: unknown): BelayError {
  if (cause instanceof BelayError) return cause
  return new BelayError('store-failed', `The session store failed: ${messageOf(cause)}`, { cause })
}
