// The one report of an undo or a redo. The runtime makes it, and every front end shows it.
import type { GitItem } from '../changes/git.ts'
import type { OnConflict, Uncovered } from '../changes/patch.ts'
import type { RevertMark, SessionInfo } from '../session.ts'

/** What to take back. Without `messageId` and `paths`, a preview is of the redo. */
export interface RevertOptions extends Partial<Pick<RevertMark, 'messageId' | 'partId' | 'only'>> {
  onConflict?: OnConflict
  /**
   * Takes back these files or folders alone, and leaves the conversation. Without `messageId`, it begins at the latest
   * turn that changed each. A path that is named here goes back even if it may be an only copy or another session's.
   */
  paths?: readonly string[]
  /** Takes back all but these files or folders. */
  keep?: readonly string[]
  /** A preview's `token`. If the plan is no longer that one, nothing is changed, and the error is `preview-stale`. */
  expect?: string
  /** Whether to take back recorded changes outside the worktree too. False by default. */
  outside?: boolean
  /** Whether to take back git's state. True by default. */
  git?: boolean
  /** Whether to run the `undo` of the calls' tools, or for a redo their `redo`. True by default. */
  effects?: boolean
  /** Changes nothing unless all that was asked for can be taken back. The error is then `undo-incomplete`. */
  strict?: boolean
}

export type UnrevertOptions = Pick<RevertOptions, 'onConflict' | 'expect' | 'strict' | 'effects'>

/** What an undo or a redo would do, or has done. */
export interface RevertPreview {
  direction: 'undo' | 'redo'
  /** Whether no change of the agent's stays. If one does, the headline is "Partly undone". */
  complete: boolean
  /** Nobody has changed these files since, so they go back exactly. */
  restored: string[]
  /** The paths in `restored` that go back to not existing. */
  deleted: string[]
  /** Someone has changed these files since. The agent's change comes out, and the rest stays. */
  merged: string[]
  /** The paths above that a pending undo had taken back, and that get the agent's changes again. */
  reapplied: string[]
  /** These need a decision: `onConflict`. */
  conflicts: string[]
  /** For each path in `conflicts`: why, and what overwriting would replace. */
  conflictDetails: Conflict[]
  /** The paths above that changed while a command ran. Someone else may have changed them; `keep` leaves them out. */
  doubtful: string[]
  /** The recorded changes outside the worktree, as absolute paths. They stay unless `outside` is set. */
  outside: string[]
  /** What changed during the turns, but not by the agent's commands. It stays unless it is named in `paths`. */
  unclaimed: string[]
  git: GitItem[]
  /** Beyond files and git: the background commands that are ended, and then the compensations, in their order. */
  effects: Effect[]
  /** What may have changed without a record that undo could use. Each is in `stays` too. */
  uncovered: Uncovered[]
  /** All that is known to differ afterwards from how it was, apart from other people's edits. */
  stays: Stay[]
  /** Sentences that say where changes would have gone unseen, and what to do next. */
  notes: string[]
  /** Pass it as `expect`, with the same other options. `onConflict` and `strict` may differ. */
  token: string
}

export interface Conflict {
  path: string
  reason: 'edited' | 'crash' | 'open-file' | 'database' | 'other-branch' | 'unreadable'
  message: string
  /** The lines that overwriting would replace. Absent if it would replace the whole file, if that is private, or if `message` says so. */
  hunks?: ConflictHunk[]
  /** What `onConflict` makes of it. Some conflicts are skipped even on `overwrite`. */
  resolution?: OnConflict
}

export interface ConflictHunk {
  /** Where it begins in the file, from 1. */
  line: number
  current: string
  replacement: string
}

export interface Effect {
  /** With `undo` or `redo`, that function of a call's tool runs, and `callId` and `name` say which call it is. */
  kind: 'background-command' | 'undo' | 'redo'
  message: string
  callId?: string
  name?: string
  /** For an `undo`: whether a redo can make the call again. */
  canRedo?: boolean
}

export interface Stay {
  /** Absent where it is about a whole call. */
  path?: string
  /**
   * `kept` and `conversation-only` are what the person asked for, and `conflict` is one that was skipped.
   * `effect` is a call whose compensation was skipped or is missing.
   */
  reason:
    | 'kept'
    | 'conversation-only'
    | 'conflict'
    | 'outside'
    | 'background'
    | 'only-copy'
    | 'other-session'
    | 'app-command'
    | 'git'
    | 'effect'
    | 'uncovered'
  /** A full sentence that names the path. */
  message: string
}

/** A version of a file that an undo or a redo replaced or deleted. For a `.git`, it is git's state. */
export interface TrashItem {
  id: string
  path: string
  /** Milliseconds since the epoch. */
  at: number
  /** What replaced it. `restore` is a restore from the trash. */
  why: 'undo' | 'redo' | 'restore'
  /** It was not on disk when the undo ran. It is a version from between two of the calls that were undone. */
  passedOver?: true
}

/** An undo or a redo that was interrupted and has since been finished, so that its caller never got the report. */
export interface InterruptedUndo {
  request: Pick<RevertOptions, 'messageId' | 'only' | 'paths'>
  report: RevertPreview
}

/** Where each file of an abandoned undo stands. */
export interface AbandonReport {
  /** `done`: the undo has changed it. `not-done`: it is as before the undo. `unknown`: it is neither, or is out of reach. */
  files: { path: string; state: 'done' | 'not-done' | 'unknown' }[]
  /** Sentences that name the calls that were not compensated, and the side files which may be left in the worktree. */
  notes?: string[]
}

/** The conflict of every path in a patch that was taken after a crash. */
export const CRASH_CONFLICT = {
  reason: 'crash',
  message: "a crash cut the call off, so its changes cannot be told from anyone else's since then.",
} as const

/** An item of the trash, and the path in the worktree to restore it to, if not its own. */
export interface RestoreItem {
  id: string
  to?: string | undefined
}

/** What a restore from the trash did. */
export interface RestoreResult {
  /** Where the item is now. */
  path: string
  /** Whether something was there, which is now in the trash. */
  replaced: boolean
  /** For git's state: what went back, and what could not. */
  git: GitItem[]
}

/** The session as it is after an undo or a redo, and the report of what that did. */
export type RevertResult = SessionInfo & { report: RevertPreview }

/** What stays although nobody asked for that. `strict` refuses an undo that has any. */
export function unaskedStays({ stays }: RevertPreview): Stay[] {
  return stays.filter(({ reason }) => reason !== 'kept' && reason !== 'conversation-only')
}
