import type { EventPublisher } from '../agent/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { type FileSystemRuntime, SnapshotService } from '../snapshot/index.ts'
import type { SessionRevertCapability, SummaryService } from '../undo/index.ts'
import { SessionRevertRuntime } from './revert-runtime.ts'
import { SessionRunnerManager } from './runners.ts'
import { SessionSnapshotService } from './session-snapshots.ts'
import { SessionSummaryService } from './summary-service.ts'

export interface SessionRevertServiceOptions {
  sessionId: string
  fileSystem: FileSystemRuntime
  /** The current folder by default. */
  worktree?: string
  eventPublisher?: EventPublisher
  /** Share the runner of the session's turns, so that a revert is refused while one of them runs. */
  runners?: SessionRunnerManager
  snapshots?: SessionSnapshotService
  summaryService?: SummaryService
}

/**
 * Undo for one session: the `sessionRevert` port. It builds what it is not given.
 *
 * @example
 * const sessionRevert = new SessionRevertService({ sessionId, fileSystem, worktree })
 * const run = new Agent({ model, tools, ports: { store, sessionRevert } }).run('Rename the module')
 * await run.result
 * await sessionRevert.revertRuntime.revert({ sessionId, messageId: run.messageId }, store)
 */
export class SessionRevertService implements SessionRevertCapability {
  readonly sessionId: string
  readonly summaryService: SummaryService
  readonly revertRuntime: SessionRevertRuntime
  readonly #snapshots: SessionSnapshotService

  constructor({ sessionId, fileSystem, worktree, eventPublisher, ...given }: SessionRevertServiceOptions) {
    const {
      runners = new SessionRunnerManager(),
      snapshots = new SessionSnapshotService({ snapshots: new SnapshotService(fileSystem) }),
      summaryService = new SessionSummaryService({ snapshots }),
    } = given
    snapshots.bindState({ sessionId, state: fileSystem.snapshotState({ worktree }) })
    this.sessionId = sessionId
    this.summaryService = summaryService
    this.revertRuntime = new SessionRevertRuntime({ runners, snapshots, summaries: summaryService, eventPublisher })
    this.#snapshots = snapshots
  }

  snapshotTracker(sessionId: string): SnapshotTracker | undefined {
    return this.#snapshots.tracker(sessionId)
  }
}
