import type { Workspace } from '../workspace/index.ts'
import type { SnapshotTracker } from './tracker.ts'
import type { UndoOperations } from './undo-port.ts'

/** Names a worktree and the private repository that holds its snapshots. */
export interface SnapshotState {
  worktree: string
  repository: string
}

export interface SnapshotTarget extends SnapshotState {
  /** The id of the session for which the operation's objects are kept. */
  owner: string
}

export interface SnapshotLimits {
  /** A larger file is not covered. Default: 64 MiB. */
  maxFileBytes: number
  /** With more files and folders, a worktree gets no full snapshots. Default: 500,000. */
  maxFiles: number
  /** With more bytes in total, a worktree gets no full snapshots. Default: 2 GiB. */
  maxTotalBytes: number
  /** How many ignored files and folders are covered, shallowest first. Default: 20,000. */
  maxIgnoredFiles?: number
  /** How many bytes of ignored files are covered, shallowest and smallest first. Default: 256 MiB. */
  maxIgnoredBytes?: number
  /** How many bytes the write log saves for one command, before and after together. Default: 4 GiB. */
  maxLoggedBytes?: number
  /** The largest file that the write log saves. Default: 1 GiB, or `maxFileBytes` if that is given. */
  maxLoggedFileBytes?: number
}

/** Which ignored paths to cover. Patterns are written as in `.gitignore`. */
export interface IgnoredOptions {
  /** Leaves these out, along with the folders that tools rebuild. */
  skip?: readonly string[]
  /** Covers these, even if a tool rebuilds them. */
  cover?: readonly string[]
}

/** The size of the snapshots on disk before and after packing, in bytes. */
export interface DiskUse {
  before: number
  after: number
  /** The stores that were damaged, and have been repaired and packed. */
  repaired?: string[]
  /** The stores that could not be packed. The sizes leave them out. */
  failed?: { repository: string; code: string; message: string }[]
}

/** Each operation takes and returns plain JSON, so that it needs only one round trip to wherever the files are. */
export type SnapshotOperations = Omit<SnapshotTracker, 'worktree' | 'undo' | 'listing' | 'far'>

/** The port to the place where the files are. */
export interface FileSystemRuntime {
  snapshotState(options?: { worktree?: string | undefined }): SnapshotState
  run<Name extends keyof SnapshotOperations>(
    target: SnapshotTarget,
    operation: Name,
    ...args: Parameters<SnapshotOperations[Name]>
  ): ReturnType<SnapshotOperations[Name]>
  /** Like `run`. Without it, undo has no trash, covers neither ignored files nor git's state, and says so. */
  runUndo?<Name extends keyof UndoOperations>(
    target: SnapshotTarget,
    operation: Name,
    ...args: Parameters<UndoOperations[Name]>
  ): ReturnType<UndoOperations[Name]>
  /** @internal Wraps a workspace of this process, so that the agent's background commands are on the sessions' lists. */
  listing?(workspace: Workspace): Workspace
  /** Packs the snapshots of every worktree, and deletes what no session keeps. */
  gc(): Promise<DiskUse>
  close?(): Promise<void>
}
