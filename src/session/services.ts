import { type Agent, type Lease, recover, type SessionRevertCapability, type SessionStore } from '../agent/index.ts'
import type { SessionInfo } from '../messages/index.ts'
import { killProcessesOf } from '../process/index.ts'
import { Scope } from '../scope/index.ts'
import type { FileSystemRuntime } from '../snapshot/index.ts'
import { EventHub } from './hub.ts'
import { StatusRunnerObserver } from './observers.ts'
import { Occupancy } from './occupancy.ts'
import { SessionRevertRuntime } from './revert.ts'
import { SessionRevertService } from './revert-service.ts'
import { SessionRunnerLifecycle, SessionRunnerManager } from './runners.ts'
import { SessionStatusManager } from './status.ts'
import { SessionSummaryService } from './summary.ts'

const KILL_GRACE_MS = 1_000

export type Undo = SessionRevertCapability & { revertRuntime: SessionRevertRuntime }

/** What a runtime's sessions share. */
export interface Services {
  store: SessionStore
  hub: EventHub
  statuses: SessionStatusManager
  occupancy: Occupancy
  /** Stopped when the runtime has closed. */
  lifetime: Scope
  undoFor(info: SessionInfo): Undo
  agentFor(info: SessionInfo): Promise<Agent>
}

type Given = Pick<Services, 'store' | 'agentFor'> & { fileSystem: FileSystemRuntime; leaseMs: number | undefined }

export function assemble({ store, fileSystem, agentFor, leaseMs }: Given): Services {
  const hub = new EventHub()
  const statuses = new SessionStatusManager()
  const lifecycle = new SessionRunnerLifecycle([new StatusRunnerObserver({ statuses, eventPublisher: hub })])
  const runners = new SessionRunnerManager({ lifecycle })

  // A chat without a worktree must not snapshot the server's own folder.
  const summaries = new SessionSummaryService()
  const snapshots = { tracker: (): undefined => undefined }
  const conversationOnly: Undo = {
    snapshotTracker: snapshots.tracker,
    summaryService: summaries,
    revertRuntime: new SessionRevertRuntime({ runners, snapshots, summaries, eventPublisher: hub }),
  }
  const undoFor = ({ id: sessionId, worktree }: SessionInfo): Undo =>
    worktree
      ? new SessionRevertService({ sessionId, fileSystem, worktree, eventPublisher: hub, runners })
      : conversationOnly

  async function clearUp(lease: Lease): Promise<void> {
    const { turn, info } = lease.record
    // First, so that nothing is still changing files when they are looked at.
    if (turn) await killProcessesOf(turn.runId, KILL_GRACE_MS)
    await recover(lease, undoFor(info).snapshotTracker(info.id))
  }

  const occupancy = new Occupancy({ store, runners, leaseMs, recover: clearUp })
  return { store, hub, statuses, occupancy, lifetime: new Scope(), undoFor, agentFor }
}
