import type { EventPublisher } from '../agent/index.ts'
import type {
  AbandonReport,
  RestoreResult,
  RevertOptions,
  RevertPreview,
  RevertResult,
  TrashItem,
  UnrevertOptions,
} from '../messages/index.ts'
import type { Lease, SessionStore } from '../record/index.ts'
import { LeasedStore, requireRecord, takeSession } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { RevertRuntime, SummaryService } from '../undo/index.ts'
import { needsFinalizing, SessionUndo } from '../undo/index.ts'
import type { SessionRunnerManager } from './runners.ts'

export interface SessionRevertRuntimeOptions {
  runners: Pick<SessionRunnerManager, 'runExclusive' | 'assertNotBusy'>
  /** Without a tracker, an undo changes a session's messages but no files. */
  snapshots: { tracker(sessionId: string): SnapshotTracker | undefined }
  summaries: SummaryService
  eventPublisher?: EventPublisher
}

type Work<T> = (undo: SessionUndo, lease: Lease) => Promise<T>

interface Target {
  sessionId: string
}

/** The `revertRuntime` of a `sessionRevert` port: undo and redo for sessions in any store. */
export class SessionRevertRuntime implements RevertRuntime {
  readonly #options: SessionRevertRuntimeOptions

  constructor(options: SessionRevertRuntimeOptions) {
    this.#options = options
  }

  revert({ sessionId, ...target }: Target & RevertOptions, store: SessionStore): Promise<RevertResult> {
    return this.#exclusively(sessionId, store, (undo, lease) => undo.revert(lease, target))
  }

  unrevert({ sessionId, ...options }: Target & UnrevertOptions, store: SessionStore): Promise<RevertResult> {
    return this.#exclusively(sessionId, store, (undo, lease) => undo.unrevert(lease, options))
  }

  /** What a revert would do, or without a message, an unrevert. It changes nothing. */
  async preview({ sessionId, ...target }: Target & RevertOptions, store: SessionStore): Promise<RevertPreview> {
    return this.#undoOf(sessionId).preview(store, target)
  }

  async cleanup({ sessionId }: { sessionId: string }, store: SessionStore): Promise<void> {
    const record = store instanceof LeasedStore ? store.lease.record : await requireRecord(store, sessionId)
    // The next turn calls this from inside the runner, so it must not go through the runner again.
    if (needsFinalizing(record)) await this.#withLease(sessionId, store, (undo, lease) => undo.finalize(lease))
  }

  async trash({ sessionId }: Target): Promise<TrashItem[]> {
    return this.#undoOf(sessionId).trash()
  }

  restoreFromTrash(
    { sessionId, id, to }: Target & { id: string; to?: string },
    store: SessionStore,
  ): Promise<RestoreResult> {
    return this.#exclusively(sessionId, store, (undo, lease) => undo.restore(lease, id, to))
  }

  /** Gives up on an undo that can be neither finished nor rolled back. */
  abandon({ sessionId }: Target, store: SessionStore): Promise<AbandonReport> {
    return this.#exclusively(sessionId, store, (undo, lease) => undo.abandon(lease))
  }

  assertNotBusy(sessionId: string): Promise<void> {
    return this.#options.runners.assertNotBusy(sessionId)
  }

  #exclusively<T>(sessionId: string, store: SessionStore, work: Work<T>): Promise<T> {
    const leased = (): Promise<T> => this.#withLease(sessionId, store, work)
    return store instanceof LeasedStore ? leased() : this.#options.runners.runExclusive(sessionId, leased)
  }

  async #withLease<T>(sessionId: string, store: SessionStore, work: Work<T>): Promise<T> {
    const undo = this.#undoOf(sessionId)
    if (store instanceof LeasedStore) return work(undo, store.lease)
    const lease = await takeSession(store, sessionId, { recoverWorkspace: (lease) => undo.recover(lease) })
    try {
      return await work(undo, lease)
    } finally {
      await lease.release()
    }
  }

  #undoOf(sessionId: string): SessionUndo {
    const { snapshots, summaries, eventPublisher } = this.#options
    return new SessionUndo({
      sessionId,
      tracker: snapshots.tracker(sessionId),
      publish: (event) => eventPublisher?.publish({ sessionId, event }),
      storeSummary: (input) => summaries.summarize(input),
    })
  }
}
