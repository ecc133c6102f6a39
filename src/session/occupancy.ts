import { BusyError } from '../messages/index.ts'
import {
  awaitsWorker,
  isLive,
  Lease,
  type LoggedEvent,
  requireRecord,
  type SessionRecord,
  type SessionStore,
  sessionNotFound,
} from '../record/index.ts'
import { detached, type Scope, untilStopped } from '../scope/index.ts'
import type { SessionRunnerManager } from './runners.ts'

/** A dead holder writes nothing, so those who wait for one have to look. */
const LIVENESS_CHECK_MS = 250
const UNATTENDED_MS = 5_000

export interface OccupancyOptions {
  store: SessionStore
  runners: SessionRunnerManager
  leaseMs: number | undefined
  isWorker: boolean
  /** Deals with work that has waited long in a free session: whoever was to start it has died. */
  onUnattended(record: SessionRecord): unknown
  /** Puts right what an earlier holder left half done. */
  recover(lease: Lease): Promise<void>
}

interface Tenancy {
  /** Resolves when the session is free again. */
  over: Promise<unknown>
  /** Nobody should be told "busy" for its sake. */
  housekeeping: boolean
  lease?: Lease
}

/** Who has each session: this process, another one, or one that has died and must be cleared up after. */
export class Occupancy {
  readonly #options: OccupancyOptions
  readonly #tenancies = new Map<string, Tenancy>()
  readonly #listeners = new Map<string, Set<(event: LoggedEvent) => void>>()

  constructor(options: OccupancyOptions) {
    this.#options = options
  }

  /** Runs `work` as the only one in any process to have the session. Rejects with `BusyError` if it is taken. */
  exclusive<T>(id: string, work: (lease: Lease, signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#occupy(id, false, work)
  }

  /** The record, once any turn that a crash cut off has been closed. */
  async read(id: string): Promise<SessionRecord> {
    const { store } = this.#options
    // What this process has told its own listeners must be there for them to act on.
    await this.#tenancies.get(id)?.lease?.catchUp()
    const record = await requireRecord(store, id)
    if (isUnattended(record)) {
      await this.#options.onUnattended(record)
      return requireRecord(store, id)
    }
    if (!isAbandoned(record) && !this.#tenancies.get(id)?.housekeeping) return record
    await this.#occupy(id, true, async () => {}).catch(unlessBusy)
    return requireRecord(store, id)
  }

  /** Like `read`, but for a turn of this process it waits for no write, and may be a moment ahead of the store. */
  async peek(id: string): Promise<SessionRecord> {
    const { lease, housekeeping } = this.#tenancies.get(id) ?? {}
    const ahead = lease && !housekeeping && lease.recordAfter(await requireRecord(this.#options.store, id))
    return ahead || this.read(id)
  }

  /** Like the store's `watch`, but starts with the record as it is, and clears up after a holder that dies. */
  watch(id: string, listener: (record: SessionRecord) => void, onError: (error: unknown) => void): () => void {
    let latest: SessionRecord | undefined
    let timer: NodeJS.Timeout | undefined
    let watching = true
    const refresh = (): unknown => detached(() => this.read(id).then(see, (error) => watching && onError(error)))
    const check = (): unknown =>
      latest && (isAbandoned(latest) || (isUnattended(latest) && !latest.turn)) ? refresh() : see(latest)
    const see = (record: SessionRecord | undefined): void => {
      if (watching && !record) onError(sessionNotFound(id))
      if (!watching || !record) return
      const isNews = !latest || record.revision > latest.revision
      if (isNews) latest = record
      clearTimeout(timer)
      if (latest && (latest.lease || latest.turn || hasWaiting(latest))) timer = setTimeout(check, LIVENESS_CHECK_MS)
      if (isNews) listener(record)
    }
    const unwatch = this.#options.store.watch(id, see)
    refresh()
    return () => {
      watching = false
      clearTimeout(timer)
      unwatch()
    }
  }

  /** Waits until the record passes `test`, or the scope is stopped. */
  async until(id: string, scope: Scope, test: (record: SessionRecord) => boolean): Promise<void> {
    let unwatch = (): void => {}
    const reached = new Promise<void>((resolve, reject) => {
      unwatch = this.watch(id, (record) => test(record) && resolve(), reject)
    })
    await untilStopped(scope, reached).finally(unwatch)
    await this.#settled(id)
  }

  /** Hears the events of this process's leases as they happen. */
  listen(id: string, listener: (event: LoggedEvent) => void): () => void {
    const listeners = this.#listeners.get(id) ?? new Set()
    this.#listeners.set(id, listeners.add(listener))
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(id)
    }
  }

  /** Has this process's lease on the session, if any, read and renew its record. */
  async refresh(id: string): Promise<void> {
    await this.#tenancies.get(id)?.lease?.flush()
  }

  /** Resolves when this process has let go of the session. */
  async vacated(id: string): Promise<void> {
    await this.#tenancies.get(id)?.over
  }

  async allVacated(): Promise<void> {
    await Promise.all([...this.#tenancies.values()].map(({ over }) => over))
  }

  #isPassing(id: string): boolean {
    const tenancy = this.#tenancies.get(id)
    return tenancy !== undefined && (tenancy.housekeeping || tenancy.lease?.ending === true)
  }

  async #settled(id: string): Promise<void> {
    while (this.#isPassing(id)) await this.vacated(id)
  }

  async #occupy<T>(
    id: string,
    housekeeping: boolean,
    work: (lease: Lease, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    // Whoever prompts on hearing `finish` comes a moment before the slot is free.
    while (this.#isPassing(id)) await this.vacated(id)
    if (this.#tenancies.has(id)) throw new BusyError(id)
    let vacate = (): void => {}
    const tenancy: Tenancy = { over: new Promise<void>((resolve) => (vacate = resolve)), housekeeping }
    this.#tenancies.set(id, tenancy)
    try {
      return await this.#options.runners.runExclusive(id, (signal) =>
        this.#withLease(id, tenancy, (lease) => work(lease, signal)),
      )
    } finally {
      this.#tenancies.delete(id)
      vacate()
    }
  }

  async #withLease<T>(id: string, tenancy: Tenancy, work: (lease: Lease) => Promise<T>): Promise<T> {
    const { store, leaseMs, recover, isWorker } = this.#options
    const onLog = (event: LoggedEvent): void => this.#listeners.get(id)?.forEach((listener) => void listener(event))
    const lease = await Lease.acquire(store, id, { leaseMs, onLog, isWorker })
    tenancy.lease = lease
    try {
      await recover(lease)
      return await work(lease)
    } finally {
      // Work flushes what it must keep, and a lease that is not released just lapses.
      await lease.release().catch(() => {})
    }
  }
}

export function isAbandoned(record: SessionRecord): boolean {
  return (record.lease ?? record.turn) !== undefined && !isLive(record.lease) && !awaitsWorker(record)
}

function isUnattended(record: SessionRecord): boolean {
  const hasWork = record.turn ? awaitsWorker(record) : hasWaiting(record)
  return hasWork && !record.lease && Date.now() - record.info.updatedAt > UNATTENDED_MS
}

export function hasWaiting({ waiting }: SessionRecord): boolean {
  return waiting.some(({ state }) => state !== 'unsent')
}

export function unlessBusy(error: unknown): undefined {
  if (!(error instanceof BusyError)) throw error
}
