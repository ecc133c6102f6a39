export type { Baseline, Changes, Entry, FileDiff, PathChange, Uncovered } from '../messages/index.ts'
export type { IgnoredOptions, SnapshotPatch, SnapshotTracker, UndoOperations, UndoPlan } from '../snapshot/index.ts'
export {
  type DiskUse,
  type FileSystemRuntime,
  type LocalFileSystemOptions,
  LocalFileSystemRuntime,
  type SnapshotLimits,
  type SnapshotOperations,
  SnapshotService,
  type SnapshotState,
  type SnapshotTarget,
} from '../snapshot/index.ts'
