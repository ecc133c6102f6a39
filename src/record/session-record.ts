import type {
  Baseline,
  CallAnswer,
  Cause,
  ChangeSummary,
  EffectPart,
  GitChange,
  Heads,
  InterruptedUndo,
  PathChange,
  PendingPermission,
  RevertedChange,
  RevertMark,
  SessionInfo,
  SessionStatus,
  Stay,
  StopMode,
  TrashItem,
  UndonePaths,
  WaitingCall,
  WaitingPrompt,
} from '../messages/index.ts'
import type { PermissionState } from '../permissions/index.ts'
import type { ProcessIdentity } from '../process/identity.ts'
import type { LogPosition } from '../snapshot/index.ts'
import type { ProgramRecord } from './program.ts'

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
  /** The id of the latest summary, from which a turn starts to load. It is only a hint: an undo may have removed it. */
  lastSummary?: string
  program?: ProgramRecord
  waiting: WaitingPrompt[]
  permissions: PermissionState
  /** How the files stood before each call whose patch is not yet written, by the call's part id. */
  baselines?: Record<string, { baseline: Baseline; messageId: string; calls: string[] }>
  /** What may still add patches to a turn, by its id. */
  followUps?: Record<string, FollowUp>
  /** What the pending revert did to files, oldest first. Each move of its boundary adds a list. */
  reverts?: RevertedChange[][]
  /** The rest of what the pending revert did. A revert from format 1 has none. */
  pendingUndo?: PendingUndo
  journal?: Journal
  /** How each effect stands that has been taken back, or that the pending undo has skipped, by the id of its part. */
  effects?: Record<string, EffectState>
  /** A stop that came while no turn ran. It is for the undo, if any, that the lease of this epoch carries out. */
  undoStop?: { epoch: number; mode: StopMode; cause: Cause }
  /** The latest undo or redo, until its report has been handed to someone. */
  unreported?: InterruptedUndo
  /** The forks and originals that share patches or effects with this session. */
  relatives?: string[]
  /** Marks that are still to be written on this session's patches. Any process may add to them. */
  marks?: PatchMark[]
  /** The paths that have been undone for good, and that the model will be told of with the next prompt. */
  undoneToTell?: string[]
  /** The same for paths that the model was told were undone, and that a relative has since redone. */
  redoneToTell?: string[]
}

/** `messageId` is the message that gets the patches. */
export type FollowUp =
  /** The write log of a turn that is running or was cut off, and the calls whose patch is not yet written. */
  | { kind: 'log'; messageId: string; runId: string; position: LogPosition; calls: string[] }
  /** The same log once its turn has ended, while background commands may still write to it. */
  | { kind: 'late-log'; messageId: string; runId: string; position: LogPosition }
  /** A comparison of the whole tree, from a turn's first command to its end. `touched` is as in `LogReading`. */
  | { kind: 'sweep'; messageId: string; endedAt?: number; touched?: string[] }

export interface PendingUndo {
  undone: UndonePaths
  /** What it did to git's state, oldest first. */
  git: GitChange[]
  /** What it had to leave of git's state. */
  gitStays: Stay[]
  /** What HEAD named afterwards, so that a redo can ask first on another branch. */
  heads: Heads
  choices?: UndoChoices
}

export interface EffectState {
  /** How many undos and redos of it are done. While that is odd, it is taken back. */
  round: number
  /** What the latest redo returned. */
  details?: unknown
  /** The round that the model knows of. 0 by default. */
  told?: number
  /** This session's pending undo took it back, or if it is in effect, skipped it. */
  pending?: true
}

/** One compensation. `round` is that of its effect once it is done. */
export interface EffectStep {
  effect: EffectPart
  round: number
}

/** What the person has said about single paths. It holds when a later undo moves the boundary. */
export interface UndoChoices {
  /** The files and folders that stay as they are. */
  kept: string[]
  /** What was taken back by name. */
  takenBack: UndonePaths
}

/** Says that some paths of a patch have been undone, or redone, outside this session's own pending revert. */
export interface PatchMark {
  patchId: string
  paths: string[]
  undone: boolean
}

/**
 * An undo, a redo or a restore from the trash that is being carried out. It is stored first, so that a crash can be
 * recovered from. One from format 1 has only the first four fields.
 */
export interface Journal {
  changes: PathChange[]
  /** The paths whose later changes are overwritten. */
  overwritten: string[]
  /** What to put in the session's info once the changes are made. Only an undo has a `revert`. */
  revert?: RevertMark
  summary: ChangeSummary
  /** Names its batch in the trash. */
  id?: string
  why?: TrashItem['why']
  git?: GitChange[]
  /** The worktree is missing, and is created with this mode. */
  worktreeMode?: number
  /** What the pending revert has taken back, before and after. */
  undone?: { before: UndonePaths; after: UndonePaths }
  gitStays?: Stay[]
  /** Those of the pending revert afterwards. */
  choices?: UndoChoices
  /** What was asked, and the report as planned. */
  unreported?: InterruptedUndo
  /** The repositories whose HEAD to note afterwards. */
  repositories?: string[]
  effects?: {
    /** The compensations that are not yet done, in their order. */
    steps: EffectStep[]
    /** That of the lease under which they were last asked for. A stop from before it does not count. */
    epoch: number
    /** The files are done and recorded, and the journal holds nothing else. */
    areNext?: true
    /** How often a recovery has begun the first step. */
    crashes?: number
  }
  /** Why it could be neither finished nor rolled back, when that was last tried. */
  failure?: { code: string; at: number }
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
  /**
   * The turn only waits for answers, and needs no process. With `ending`, its run is still closing. Whoever answers from
   * then on has to resume it.
   */
  parked?: 'ending' | 'done'
  /** Its prompt came with a context, so it must be given one to be resumed. */
  ownContext?: true
  questions: Question[]
  /** The part ids of this step's calls that may have begun. */
  started: string[]
}

export interface Question extends PendingPermission {
  /** Present if it outlives its run. It then stays until its call has begun or ended, so that a crash cannot lose it. */
  durable?: Pick<WaitingCall, 'waitsFor'> & { partId: string }
  answer?: {
    given: CallAnswer
    /** The process that gave it, which sees to it that a parked turn is resumed. */
    giver: { holder: Holder; expiresAt: number }
    /** A run has accepted it. */
    taken?: true
  }
  /** Why the last answer was not accepted. */
  problem?: string
}
