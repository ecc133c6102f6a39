import type {
  Baseline,
  Cause,
  ChangeSummary,
  PathChange,
  PendingPermission,
  PermissionReply,
  RevertMark,
  SessionInfo,
  SessionStatus,
  StopMode,
  WaitingPrompt,
} from '../messages/index.ts'
import type { PermissionState } from '../permissions/index.ts'
import type { ProcessIdentity } from '../process/identity.ts'

/** All of a session but its messages and events. */
export interface SessionRecord {
  info: SessionInfo
  /** Rises by one with each write. */
  revision: number
  /** Rises by one with each lease. A write under an earlier one is refused. */
  epoch: number
  lease?: { holder: Holder; expiresAt: number }
  /** The turn in progress. One that has no live lease was cut off by a crash. */
  turn?: TurnRecord
  /** The log has every event with an id above `after`, up to `last`. Those above `start` are of the latest lease. */
  log: { after: number; start: number; last: number }
  waiting: WaitingPrompt[]
  permissions: PermissionState
  /** How the files stood before each call whose patch is not yet written, by the call's part id. */
  baselines?: Record<string, { baseline: Baseline; messageId: string; calls: string[] }>
  /** What the pending revert did to files, oldest first. Each move of its boundary adds a list. */
  reverts?: PathChange[][]
  journal?: Journal
}

/** A revert or unrevert that is being carried out. It is stored first, so that a crash can be recovered from. */
export interface Journal {
  changes: PathChange[]
  /** The paths whose later changes are overwritten. */
  overwritten: string[]
  /** What to put in the session's info once the changes are made. An unrevert has no `revert`. */
  revert?: RevertMark
  summary: ChangeSummary
}

/** The process that holds a lease. */
export interface Holder extends ProcessIdentity {
  token: string
}

export interface TurnRecord {
  runId: string
  messageId: string
  status: SessionStatus['type']
  /**
   * Present if a pool's workers run the turn. When one hands it over or dies, another goes on, unless there is a `stop`.
   * `running` is set while a worker has it, so finding it set without a live lease means that the worker crashed.
   */
  pooled?: { task: 'turn' | 'compact'; crashes: number; running?: true }
  /** A stop that any process has asked for. */
  stop?: { mode: StopMode; cause: Cause }
  questions: (PendingPermission & { reply?: PermissionReply })[]
  /** The part ids of this step's calls that may have begun. */
  started: string[]
}
