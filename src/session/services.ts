import { type Agent, recover, type SessionRevertCapability } from '../agent/index.ts'
import { BelayError, type SessionInfo } from '../messages/index.ts'
import { killProcessesOf } from '../process/index.ts'
import { type Lease, type SessionRecord, type SessionStore, withUnsent } from '../record/index.ts'
import { MAX_TIMER_MS, Scope } from '../scope/index.ts'
import type { FileSystemRuntime } from '../snapshot/index.ts'
import { filesAreAway, isAway } from './home.ts'
import { EventHub } from './hub.ts'
import { StatusRunnerObserver } from './observers.ts'
import { Occupancy } from './occupancy.ts'
import type { Pool } from './pool.ts'
import { SessionRevertRuntime } from './revert.ts'
import { SessionRevertService } from './revert-service.ts'
import { SessionRunnerLifecycle, SessionRunnerManager } from './runners.ts'
import { SessionStatusManager } from './status.ts'
import { SessionSummaryService } from './summary.ts'

const KILL_GRACE_MS = 1_000

export type Undo = SessionRevertCapability & { revertRuntime: SessionRevertRuntime }

export interface RuntimeOptions<Context = unknown> {
  /** A function is called for each turn, so keys and prompts can differ by user. */
  agent: Agent<Context> | ((info: SessionInfo) => Agent<Context> | Promise<Agent<Context>>)
  /** By default `BELAY_DATA_DIR`, or else `belay` in the XDG data folder. */
  dataDir?: string
  /** By default SQLite, in `dataDir`. One that you pass is yours to close. */
  store?: SessionStore
  /** Where snapshots are kept and files are reached. By default this machine, under `dataDir`. */
  fileSystem?: FileSystemRuntime
  /** How long a process on another host, or a frozen one, may be silent before its session is taken over. */
  leaseMs?: number
}

export interface PooledRuntimeOptions extends Pick<RuntimeOptions, 'leaseMs'> {
  /** The one that the workers use. */
  store: SessionStore
  pool: Pool
}

/** What a runtime's sessions share. */
export interface Services {
  store: SessionStore
  hub: EventHub
  statuses: SessionStatusManager
  occupancy: Occupancy
  /** Stopped when the runtime has closed. */
  lifetime: Scope
  /** Throws where the session's files cannot be reached from here. */
  undoFor(info: SessionInfo): Undo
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

interface Given extends Pick<Services, 'store' | 'agentFor'> {
  fileSystem: FileSystemRuntime
  leaseMs: number | undefined
  pool?: Pool
  isWorker?: boolean
}

export function assemble({ store, fileSystem: local, agentFor, leaseMs, pool, isWorker = false }: Given): Services {
  if (leaseMs !== undefined && !(leaseMs >= 1 && leaseMs <= MAX_TIMER_MS)) {
    throw new BelayError('invalid-option', `leaseMs must be a number from 1 to ${MAX_TIMER_MS}, not ${leaseMs}.`)
  }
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
  const outOfReach = (info: SessionInfo): boolean => !pool && !isWorker && isAway(info)
  function undoFor(info: SessionInfo): Undo {
    if (outOfReach(info)) throw filesAreAway(info)
    const { id: sessionId, worktree } = info
    if (!worktree) return conversationOnly
    const fileSystem = pool?.fileSystemFor(info) ?? local
    return new SessionRevertService({ sessionId, fileSystem, worktree, eventPublisher: hub, runners })
  }

  async function clearUp(lease: Lease): Promise<void> {
    const { turn, info, journal } = lease.record
    // First, so that nothing is still changing files when they are looked at.
    if (turn) await killProcessesOf(turn.runId, KILL_GRACE_MS)
    // A stop must work while the session's host is down. Its next turn or revert looks at the files.
    await recover(lease, (pool || outOfReach(info)) && !journal ? undefined : undoFor(info).snapshotTracker(info.id))
  }

  async function onUnattended({ info, turn, revision }: SessionRecord): Promise<void> {
    if (pool) void pool.wake(info).catch(() => {})
    if (pool || isWorker || turn) return
    await store.update(info.id, (record) => (record.revision === revision ? { record: withUnsent(record) } : undefined))
  }

  const occupancy = new Occupancy({ store, runners, leaseMs, isWorker, onUnattended, recover: clearUp })
  return { store, hub, statuses, occupancy, lifetime: new Scope(), undoFor, agentFor, pool, isWorker }
}
