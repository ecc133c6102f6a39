import { type AgentEvent, BelayError, BusyError, type Message, messageOf } from '../messages/index.ts'
import { detached } from '../scope/index.ts'
import { EventLog } from './event-log.ts'
import { dropHolder, isLive, newHolder } from './holder.ts'
import { awaitsWorker } from './records.ts'
import type { Holder, LoggedEvent, SessionRecord, SessionStore } from './store.ts'

export interface LeaseOptions {
  /** How long a holder on another host, or a frozen one, may be silent before it counts as dead. 15 s by default. */
  leaseMs?: number
  /** Only a worker may take a session whose turn waits for one. */
  isWorker?: boolean
  /** Takes the session from a run that was forced and has yet to end. */
  evictsForced?: boolean
  /** Hears each event as it is logged, before it is stored. */
  onLog?: (event: LoggedEvent) => void
}

type Changer = Parameters<SessionStore['update']>[1]
type Hints = Parameters<SessionStore['update']>[2]

/** It may be applied more than once, so it sets values and never adds to them. */
type Edit = (record: SessionRecord) => SessionRecord

/**
 * The sole right to change a session's conversation. Changes gather here and are stored together, in order, and every
 * write checks the epoch, so a holder that was taken for dead can write nothing more.
 */
export class Lease {
  readonly store: SessionStore
  readonly sessionId: string
  /** Hears of a write that failed, and of the loss of the lease. */
  onFailure: ((error: BelayError) => void) | undefined
  readonly #holder: Holder
  readonly #epoch: number
  readonly #leaseMs: number
  readonly #onLog: LeaseOptions['onLog']
  readonly #log: EventLog
  readonly #edits: Edit[] = []
  #messages = new Map<string, Message>()
  readonly #watchers = new Set<(record: SessionRecord) => void>()
  readonly #unwatch: () => void
  readonly #renewal: NodeJS.Timeout
  #stored: SessionRecord
  #writes: Promise<unknown> = Promise.resolve()
  #ending = false
  #released: Promise<void> | undefined

  /** Rejects with `BusyError` while another lease is live. */
  static async acquire(
    store: SessionStore,
    sessionId: string,
    { leaseMs = 15_000, onLog, isWorker, evictsForced }: LeaseOptions = {},
  ): Promise<Lease> {
    const holder = newHolder()
    try {
      const record = await store.update(sessionId, (record, now) => {
        if (record.lease?.holder.token === holder.token) return undefined
        const evicts = evictsForced && record.turn?.stop?.mode === 'force'
        if ((isLive(record.lease, now) && !evicts) || (awaitsWorker(record) && !isWorker))
          throw new BusyError(sessionId)
        const { after, start, last } = record.log
        // The last lease's events stay, for followers that are a moment behind.
        const log = last > start && !record.turn ? { after: Math.max(after, start), start: last, last } : record.log
        return { record: { ...record, epoch: record.epoch + 1, lease: { holder, expiresAt: now + leaseMs }, log } }
      })
      return detached(() => new Lease(store, record, holder, { leaseMs, onLog }))
    } catch (error) {
      dropHolder(holder)
      throw storeError(error)
    }
  }

  private constructor(
    store: SessionStore,
    record: SessionRecord,
    holder: Holder,
    options: LeaseOptions & { leaseMs: number },
  ) {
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

  /** Like `record`, given one that was just read. Nothing if the session is no longer this lease's. */
  recordAfter(stored: SessionRecord): SessionRecord | undefined {
    this.#see(stored)
    return stored.epoch === this.#epoch && !this.#ending ? this.record : undefined
  }

  /** The session is about to be free. */
  get ending(): boolean {
    return this.#ending
  }

  /** Hears what other processes write, such as a stop. Returns the way to stop listening. */
  watch(listener: (record: SessionRecord) => void): () => void {
    this.#watchers.add(listener)
    return () => this.#watchers.delete(listener)
  }

  edit(edit: Edit): void {
    this.#edits.push(edit)
  }

  /** `changed` is the message that the event changed. */
  log(event: AgentEvent, changed?: Message): void {
    if (changed) this.#messages.set(changed.id, changed)
    const logged = this.#log.add(event)
    if (!this.#ending) this.#onLog?.(logged)
  }

  resetLog(): void {
    this.#log.reset()
  }

  /** Stores what has gathered, and with it what `change` asks for. Nothing is lost if that fails. */
  flush(change?: Changer, hints?: Hints): Promise<SessionRecord> {
    const written = this.#writes.then(() => this.#write(change, hints))
    this.#writes = written.catch(() => {})
    return written
  }

  /** Stores what has gathered, if anything. The holder hears of a failure; the caller need not. */
  async catchUp(): Promise<void> {
    if (this.#ending) await this.#writes
    else if (this.#log.pending.length > 0) await this.flush().catch(() => {})
  }

  /** From here on, events are told only once they are stored. */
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
    const messages = this.#messages
    this.#messages = new Map()
    const events = [...this.#log.pending]
    const gathered: Changer = (stored, now) => {
      if (stored.epoch !== this.#epoch) throw this.#lost()
      // Released already, though the answer to that write may have gone missing.
      if (!stored.lease) return undefined
      const lease = { holder: this.#holder, expiresAt: now + this.#leaseMs }
      const record = {
        ...edits.reduce((record, edit) => edit(record), stored),
        lease,
        log: this.#log.bounds(stored.log, events),
      }
      const extra = change?.(record, now)
      return {
        record,
        ...extra,
        messages: [...messages.values(), ...(extra?.messages ?? [])],
        events: events.filter(({ id }) => id > stored.log.last),
      }
    }
    let record: SessionRecord
    try {
      record = await this.store.update(this.sessionId, gathered, hints)
    } catch (cause) {
      this.#messages = new Map([...messages, ...this.#messages])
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
