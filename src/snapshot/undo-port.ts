import type {
  AbandonReport,
  Baseline,
  CallChanges,
  Conflict,
  DiffLimits,
  DiffSummary,
  GitChange,
  GitItem,
  Heads,
  OnConflict,
  PathChange,
  RevertedChange,
  RevertPreview,
  TrashItem,
} from '../messages/index.ts'
import type { CommandOperations } from '../workspace/commands/index.ts'

/**
 * What undo needs from the place where the files are, beyond the operations of a `SnapshotTracker`. Each operation takes
 * and returns plain JSON.
 */
export interface UndoOperations extends CommandOperations {
  /** Like `baseline`, with ignored files and git's state. Other sessions know of the call until `endCalls`. */
  beginCall(call: CallDescription): Promise<Baseline>
  /**
   * What has changed since, without what other sessions' calls claim. `text` is as in `CallDescription`. It ends at
   * `until`, a baseline of the whole worktree that has just been taken, or else now.
   */
  endCalls(baselines: readonly Baseline[], text: string, until?: Baseline): Promise<CallChanges>
  /** Ends calls that never ran. */
  dropCalls(baselines: readonly Baseline[]): Promise<void>

  /** Opens a write log. A command is recorded in it if it is started with the log's id, from the same process. */
  openLog(options: LogOptions): Promise<OpenedLog>
  /**
   * The patches of all that has been logged from `position` on. Any process on the host may ask, at any time.
   * `baselines` are of other calls that ran beside the commands, and are ended as by `endCalls`.
   */
  readLog(position: LogPosition, text: string, baselines?: readonly Baseline[]): Promise<LogReading>
  /** Frees all that comes before `position`. */
  trimLog(position: LogPosition): Promise<void>
  /** Stops recording, once the commands that are running have ended. */
  closeLog(position: LogPosition): Promise<void>
  /** Starts a comparison of the whole tree, for what the log cannot see. */
  beginSweep(id: string): Promise<void>
  /** What changed until `endedAt`, with outside paths among the `changes`. It gives the same until `dropSweep`. */
  endSweep(id: string, endedAt: number): Promise<CallChanges>
  dropSweep(id: string): Promise<void>
  /** Whether a pass over the worktree is quick enough for a turn to wait for. */
  isSmall(): Promise<boolean>

  /** Like a tracker's `diffChanges`, but what is past the limits is only counted. */
  diffWithin(patches: readonly (readonly PathChange[])[], limits: DiffLimits): Promise<DiffSummary>

  /** Changes nothing. */
  planFiles(request: FilePlanRequest): Promise<FilePlan>
  /**
   * Writes all new content beside its place, and then swaps it in by renaming. What was there stays beside it until
   * `cleanUp`, so applying the reversed changes needs no disk space. It can be repeated after a crash. A path that is
   * in neither state of its change is left alone and returned. With `worktreeMode`, a missing worktree is created.
   */
  applyFiles(changes: readonly PathChange[], worktreeMode?: number): Promise<{ skipped: string[] }>
  /** Removes what `applyFiles` left beside the files. */
  cleanUp(changes: readonly PathChange[]): Promise<void>
  /** Finds where each of a half-applied list of changes stands, and clears away what applying them has left. */
  abandon(changes: readonly PathChange[], git: readonly GitChange[]): Promise<AbandonReport>
  /** Those of the paths at which there is nothing. */
  absent(paths: readonly string[]): Promise<string[]>

  /** What HEAD names now in those of the repositories that exist. */
  headsOf(repositories: readonly string[]): Promise<Heads>
  /** Works out how to take `changes` back, in the order given. It changes nothing. */
  planGit(changes: readonly GitChange[], direction: 'undo' | 'redo'): Promise<{ steps: GitChange[]; items: GitItem[] }>
  /** It can be repeated after a crash, or called with the reversed steps to roll back. */
  applyGit(steps: readonly GitChange[], reflogMessage: string): Promise<{ skipped: GitItem[] }>

  /** Puts what a batch is about to replace in the trash. Repeating it adds nothing. */
  addToTrash(batch: TrashBatch): Promise<void>
  /** Removes one batch, or without an id, all of them. Returns the number of items removed. */
  removeFromTrash(batchId?: string): Promise<number>
  /** The latest first. */
  listTrash(): Promise<TrashItem[]>
  readTrash(ids: readonly string[]): Promise<TrashEntry[]>
  /** Lets go of what plans have stored for a redo. */
  dropPlans(): Promise<void>

  /** Those of the runs whose background commands are still running. */
  runsWithCommands(runIds: readonly string[]): Promise<string[]>
  /** Gives the names of the processes that could not be ended. */
  endCommands(runIds: readonly string[]): Promise<string[]>
  /** Takes over all that the session has stored for the folder that its worktree was moved from. */
  adoptFrom(oldWorktree: string): Promise<void>
}

export interface CallDescription {
  /** The only paths that it may change, if it declared any. */
  paths?: readonly string[]
  /** The text of its arguments. If two sessions' commands overlap, a file belongs to the one that names it. */
  text: string
}

export interface LogOptions {
  /** @internal For a caller that names the log itself, so that it need not wait for it. */
  id?: string
  /** Absolute paths that are never recorded. */
  leaveOut?: readonly string[]
  /** Gives the commands this process's standard streams, terminal and process group, in place of a pipe. */
  terminal?: boolean
}

/**
 * `blocksPrivileges` says that set-uid programs gain nothing under the log. `unavailable` is the reason why there is no
 * log, worded to follow "There is no write log here, as".
 */
export type OpenedLog = { position: LogPosition; blocksPrivileges: boolean } | { unavailable: string }

export interface LogPosition {
  id: string
  segment: number
  /** When the log was read up to here. */
  since: number
  /** The sweep that runs beside the log, and is told what the commands touched without changing it. */
  sweep?: string
}

export interface LogReading {
  /** Oldest first. There are several if someone else changed a path between two of the commands' changes to it. */
  patches: CallChanges[]
  next: LogPosition
  /** The paths whose `after` is how they are now, since the recorder died before it could take that. */
  unfinished: string[]
  /** The outermost folders whose times the commands changed without leaving a change, as with a temporary file. */
  touched: string[]
  /** Whether this process can start no more commands under the log. */
  isDead: boolean
}

export interface FilePlanRequest {
  /** What to take back, newest first. */
  steps: FileStep[]
  onConflict?: OnConflict
  /** Whether to store the plan's content until `dropPlans`. A preview does not. */
  keep?: boolean
  /** Whether to plan for a worktree that does not exist. */
  mayCreateWorktree?: boolean
  /** The `.git` folders that will be gone before the files are changed. */
  removedRepositories?: string[]
  /** The runs whose processes will be ended first. Files that they have open are no conflict. */
  endingRuns?: string[]
}

export interface FileStep {
  changes: readonly RevertedChange[]
  /** Makes all of the step's paths conflicts. */
  conflict?: Pick<Conflict, 'reason' | 'message'>
}

export interface FilePlan extends Pick<RevertPreview, 'restored' | 'merged'> {
  /** Each leads from a path's current state to its target. */
  changes: PathChange[]
  conflicts: Conflict[]
  /** The paths that are not taken back: skipped conflicts, and folders that still hold something. */
  left: string[]
  /** Changes whenever the plan does, whatever `onConflict` is. */
  digest: string
}

/** The change that replaced an item in the trash. Its `before` is the item. */
export interface TrashEntry {
  file?: PathChange
  git?: GitChange
  /** The files that come back together: `file` alone, or all the files of its database. */
  together: PathChange[]
}

export interface TrashBatch {
  id: string
  why: TrashItem['why']
  /** Set for a second batch of the same undo, which holds the versions that it passed over. */
  passedOver?: true
  changes: readonly PathChange[]
  git: readonly GitChange[]
}
