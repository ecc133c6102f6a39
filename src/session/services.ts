import type { Agent } from '../agent/index.ts'
import type { SessionEvent, SessionInfo, SessionStatus } from '../messages/index.ts'
import { BelayError } from '../messages/index.ts'
import { killProcessesOf } from '../process/index.ts'
import type { Lease, SessionRecord, SessionStore } from '../record/index.ts'
import { isParked, Leases, withUnsent } from '../record/index.ts'
import { MAX_TIMER_MS, Scope } from '../scope/index.ts'
import type { FileSystemRuntime, SnapshotTracker } from '../snapshot/index.ts'
import { SnapshotService, whyNoLog } from '../snapshot/index.ts'
import { doWithoutLog, type Recording, recordingOf, recoverFiles, SessionUndo } from '../undo/index.ts'
import { accountForUndos } from './exec/accounted.ts'
import { catchUpProgram } from './exec/catch-up.ts'
import { EventHub } from './follow/hub.ts'
import { RecordReader } from './follow/record-reader.ts'
import { filesAreAway, isAway } from './home.ts'
import type { RuntimeOptions } from './options.ts'
import type { Pool } from './pool/port.ts'
import { recoverRemote } from './remote/recovery.ts'
import { type WorkspaceSource, Workspaces } from './remote/workspaces.ts'

const KILL_GRACE_MS = 1_000

/** What a runtime's sessions share. */
export interface Services {
  store: SessionStore
  hub: EventHub
  leases: Leases
  records: RecordReader
  /** Stopped when the runtime has closed. */
  lifetime: Scope
  /** Stopped as the runtime begins to close. */
  closing: Scope
  /** Throws where the session's files cannot be reached from here. */
  undoFor(info: SessionInfo): SessionUndo
  workspaces: Workspaces
  /** Absent where a pool runs the turns. */
  agentFor: ((info: SessionInfo) => Promise<Agent>) | undefined
  pool: Pool | undefined
  isWorker: boolean
}

export function agentSource<Context>(agent: RuntimeOptions<Context>['agent'] | undefined): Services['agentFor'] {
  if (typeof agent === 'function') return async (info) => (await agent(info)) as Agent
  if (typeof agent?.run === 'function') return async () => agent as Agent
  throw new BelayError('invalid-option', 'A runtime needs an agent: an Agent, or a function that returns one.')
}

/** Refuses to start where the write log is insisted on and cannot be had. */
export async function checkedRecording(given: Recording | undefined): Promise<Recording> {
  const recording = recordingOf(given)
  const why = recording === 'log' && (await whyNoLog())
  if (why) doWithoutLog(recording, why)
  return recording
}

interface Given extends Pick<Services, 'store' | 'agentFor'> {
  fileSystem: FileSystemRuntime
  workspace: WorkspaceSource | undefined
  leaseMs: number | undefined
  recording?: Recording
  pool?: Pool
  isWorker?: boolean
}

export function assemble({
  store,
  fileSystem: local,
  workspace,
  agentFor,
  leaseMs,
  recording,
  pool,
  isWorker = false,
}: Given): Services {
  if (leaseMs !== undefined && !(leaseMs >= 1 && leaseMs <= MAX_TIMER_MS)) {
    throw new BelayError('invalid-option', `leaseMs must be a number from 1 to ${MAX_TIMER_MS}, not ${leaseMs}.`)
  }
  const hub = new EventHub()
  const closing = new Scope()
  const workspaces = new Workspaces(workspace)
  const outOfReach = (info: SessionInfo): boolean => !pool && !isWorker && isAway(info)

  function undoFor(info: SessionInfo): SessionUndo {
    if (outOfReach(info)) throw filesAreAway(info)
    const { id: sessionId, worktree } = info
    const publish = (event: SessionEvent): void => hub.publish({ sessionId, event })
    const compensator = {
      agent: async () => agentFor?.(info),
      closing,
      ...(pool && { handOver: () => pool.wake(info) }),
    }
    // A chat without a worktree must not snapshot the server's own folder.
    if (!worktree) return new SessionUndo({ sessionId, tracker: undefined, publish, compensator })
    return new SessionUndo({ sessionId, tracker: trackerFor(info, worktree), recording, publish, compensator })
  }

  function trackerFor(info: SessionInfo, worktree: string): SnapshotTracker {
    if (info.workspace) return workspaces.trackerFor(info, worktree)
    const fileSystem = pool?.fileSystemFor(info) ?? local
    return new SnapshotService(fileSystem).tracker(fileSystem.snapshotState({ worktree }), info.id)
  }

  async function recoverWorkspace(lease: Lease): Promise<void> {
    const { turn, info, journal, marks, program } = lease.record
    // A parked turn has left nothing half done, and its background commands may run on.
    if (isParked(lease.record) && !marks) return
    if (program) accountForUndos(lease)
    // End the processes first, so that nothing is still changing the files when they are compared.
    // Those of a parked turn are only background commands, which a graceful stop leaves.
    const cutOffRun = turn && (turn.parked !== 'done' || turn.stop?.mode === 'force') ? turn.runId : undefined
    if (cutOffRun) await killProcessesOf(cutOffRun, KILL_GRACE_MS)
    if (info.workspace) return recoverRemote(lease, undoFor(info), cutOffRun)
    // A stop must work while the session's host is down, so remote files are left to its next turn or revert.
    if (outOfReach(info) || (pool && !journal && !marks)) await recoverFiles(lease, undefined)
    else await undoFor(info).recover(lease)
    if (program && !pool && !outOfReach(info)) await catchUpProgram(lease, undoFor(info))
  }

  async function onUnattended({ info, turn, revision }: SessionRecord): Promise<void> {
    if (pool) void pool.wake(info).catch(() => {})
    if (pool || isWorker || turn) return
    await store.update(info.id, (record) => (record.revision === revision ? { record: withUnsent(record) } : undefined))
  }

  function onStatus(sessionId: string, status: SessionStatus): void {
    hub.publish({ sessionId, event: { type: 'session.status', status } })
  }

  const leases = new Leases({ store, leaseMs, isWorker, recoverWorkspace, onStatus })
  const records = new RecordReader({ store, leases, onUnattended })
  return { store, hub, leases, records, lifetime: new Scope(), closing, undoFor, workspaces, agentFor, pool, isWorker }
}
