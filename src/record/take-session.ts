import { BusyError } from '../messages/index.ts'
import { detached } from '../scope/index.ts'
import { dropHolder, isLive, newHolder } from './holder.ts'
import type { LeaseOptions } from './lease.ts'
import { Lease, storeError } from './lease.ts'
import { awaitsWorker, isParked } from './records.ts'
import type { SessionRecord } from './session-record.ts'
import type { SessionStore } from './store.ts'
import { recoverTurn } from './turn/recovery.ts'

export interface TakeOptions extends Partial<LeaseOptions> {
  /** Only a worker may take a session whose turn waits for one. */
  isWorker?: boolean
  /** Only a run that goes on with a parked turn may take its session. */
  resumes?: boolean
  /** Takes the session even from a live run, if that run was forced and has yet to end. */
  evictsForced?: boolean
  /** Recovers what a crash left outside the record, such as processes and files. It runs before the turn is closed. */
  recoverWorkspace(lease: Lease): Promise<void>
}

/** How long a holder on another host, or a frozen one, may be silent before it counts as dead. */
const DEFAULT_LEASE_MS = 15_000

/**
 * The one way to lock a session: takes its lease, and recovers from any crash of the last holder.
 * Rejects with `BusyError` while another lease is live. The caller must release the lease.
 */
export async function takeSession(store: SessionStore, sessionId: string, options: TakeOptions): Promise<Lease> {
  const lease = await acquire(store, sessionId, options)
  try {
    await options.recoverWorkspace(lease)
    await recoverTurn(lease)
    if (isParkedFor(lease.record, options)) throw new BusyError(sessionId)
    return lease
  } catch (error) {
    await lease.release().catch(() => {})
    throw error
  }
}

async function acquire(store: SessionStore, sessionId: string, options: TakeOptions): Promise<Lease> {
  const { leaseMs = DEFAULT_LEASE_MS, onLog, isWorker, evictsForced } = options
  const holder = newHolder()
  try {
    const record = await store.update(sessionId, (record, now) => {
      // A store may repeat an update whose confirmation was lost.
      if (record.lease?.holder.token === holder.token) return undefined
      const evicts = evictsForced && record.turn?.stop?.mode === 'force'
      if ((isLive(record.lease, now) && !evicts) || (awaitsWorker(record) && !isWorker)) throw new BusyError(sessionId)
      if (isParkedFor(record, options) && !record.lease) throw new BusyError(sessionId)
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

function isParkedFor(record: SessionRecord, { resumes, isWorker }: TakeOptions): boolean {
  return isParked(record) && !(record.turn?.pooled ? isWorker && awaitsWorker(record) : resumes)
}

/** For a `catch` that treats a busy session as no result. */
export function unlessBusy(error: unknown): undefined {
  if (!(error instanceof BusyError)) throw error
}
