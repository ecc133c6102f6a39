import type { SnapshotTracker } from './tracker.ts'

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
}

/** The size of the snapshots on disk before and after packing, in bytes. */
export interface DiskUse {
  before: number
  after: number
}

/** Each operation takes and returns plain JSON, so that it needs only one round trip to wherever the files are. */
export type SnapshotOperations = Omit<SnapshotTracker, 'worktree'>

/** The port to the place where the files are. */
export interface FileSystemRuntime {
  snapshotState(options?: { worktree?: string | undefined }): SnapshotState
  run<Name extends keyof SnapshotOperations>(
    target: SnapshotTarget,
    operation: Name,
    ...args: Parameters<SnapshotOperations[Name]>
  ): ReturnType<SnapshotOperations[Name]>
  /** Packs the snapshots of every worktree, and deletes what no session keeps. */
  gc(): Promise<DiskUse>
  close?(): Promise<void>
}
