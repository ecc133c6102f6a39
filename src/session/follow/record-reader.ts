import { BelayError } from '../../messages/index.ts'
import type { Leases, SessionRecord, SessionStore } from '../../record/index.ts'
import {
  awaitsWorker,
  hasWaiting,
  isParked,
  needsRecovery,
  requireRecord,
  sessionNotFound,
} from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import { detached, untilStopped } from '../../scope/index.ts'
import { hasUndoWork, withStuckJournal } from '../../undo/index.ts'

/** A dead holder writes nothing, so whoever waits for one has to check on it this often. */
const LIVENESS_CHECK_MS = 250
/** Work that has waited this long in a free session has lost whoever was to start it. */
const UNATTENDED_MS = 5_000

export interface RecordReaderOptions {
  store: SessionStore
  leases: Leases
  /** Is called for a session whose waiting work nobody is going to start. */
  onUnattended(record: SessionRecord): unknown
}

/** Reads and watches sessions' records. A session whose holder has died is recovered before anyone sees it. */
export class RecordReader {
  readonly #options: RecordReaderOptions

  constructor(options: RecordReaderOptions) {
    this.#options = options
  }

  async read(id: string): Promise<SessionRecord> {
    const { store, leases, onUnattended } = this.#options
    // Store the events that this process has already emitted, so that their listeners can act on them.
    await leases.of(id)?.catchUp()
    const record = await requireRecord(store, id)
    if (isUnattended(record)) await onUnattended(record)
    else if (needsRecovery(record) || this.#hasUndoWork(record) || leases.isRecovering(id)) {
      try {
        await leases.recover(id)
      } catch (error) {
        // The disk that stopped an undo may hold the store too, and the session must still say where it stands.
        if (record.journal && error instanceof BelayError && error.code === 'store-failed')
          return withStuckJournal(record, error.message)
        throw error
      }
    } else return record
    return requireRecord(store, id)
  }

  /** Like `read`, but for a turn of this process it waits for no write, and may be a moment ahead of the store. */
  async readWithoutFlush(id: string): Promise<SessionRecord> {
    const { store, leases } = this.#options
    const lease = leases.isRecovering(id) ? undefined : leases.of(id)
    return lease?.recordAfter(await requireRecord(store, id)) ?? this.read(id)
  }

  /** Like the store's `watch`, but it starts with the record as it is, and notices a holder's death. */
  watch(id: string, listener: (record: SessionRecord) => void, onError: (error: unknown) => void): () => void {
    let latest: SessionRecord | undefined
    let timer: NodeJS.Timeout | undefined
    let watching = true
    const refresh = (): unknown => detached(() => this.read(id).then(see, (error) => watching && onError(error)))
    const check = (): unknown =>
      latest && (needsRecovery(latest) || hasMarksToWrite(latest) || (isUnattended(latest) && !latest.turn))
        ? refresh()
        : see(latest)
    const see = (record: SessionRecord | undefined): void => {
      if (watching && !record) onError(sessionNotFound(id))
      if (!watching || !record) return
      const isNews = !latest || record.revision > latest.revision
      if (isNews) latest = record
      clearTimeout(timer)
      if (latest && mayBeLeftUnattended(latest)) timer = setTimeout(check, LIVENESS_CHECK_MS)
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

  #hasUndoWork(record: SessionRecord): boolean {
    return !record.lease && !record.turn && hasUndoWork(record)
  }

  /** Waits until the record passes `test`, or the scope is stopped. */
  async until(id: string, scope: Scope, test: (record: SessionRecord) => boolean): Promise<void> {
    let unwatch = (): void => {}
    const reached = new Promise<void>((resolve, reject) => {
      unwatch = this.watch(id, (record) => test(record) && resolve(), reject)
    })
    await untilStopped(scope, reached).finally(unwatch)
    await this.#options.leases.settled(id)
  }
}

/** A parked turn needs no process, so nothing has to be checked until its record changes. */
function mayBeLeftUnattended(record: SessionRecord): boolean {
  if (record.lease || awaitsWorker(record)) return true
  return !isParked(record) && Boolean(record.turn || record.marks || hasWaiting(record))
}

function isUnattended(record: SessionRecord): boolean {
  const hasWork = record.turn ? awaitsWorker(record) : hasWaiting(record)
  return hasWork && !record.lease && Date.now() - record.info.updatedAt > UNATTENDED_MS
}

function hasMarksToWrite({ marks, lease, turn }: SessionRecord): boolean {
  return marks !== undefined && !lease && !turn
}
