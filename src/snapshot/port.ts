import type { SnapshotTracker } from './tracker.ts'

/** Names a worktree and the private repository that holds its snapshots. */
export interface SnapshotState {
  worktree: string
  repository: string
}

export interface SnapshotTarget extends SnapshotState {
  /** Whom the things that an operation stores are kept for: a session's id. */
  owner: string
}

export interface SnapshotLimits {
  /** A larger file is not covered. Default: 64 MiB. */
  maxFileBytes: number
  /** With more files and folders, a worktree gets no full snapshots. Default: 500,000. */
  maxFiles: number
  /** Nor does it with more bytes. Default: 2 GiB. */
  maxTotalBytes: number
}

/** In bytes. */
export interface DiskUse {
  before: number
  after: number
}

/** Each takes and gives plain JSON, and is a whole job: one round trip to wherever the files are. */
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
