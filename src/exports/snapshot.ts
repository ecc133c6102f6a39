export type { Baseline, SnapshotPatch, SnapshotTracker, UndoPlan } from '../agent/index.ts'
export type { Changes, Entry, FileDiff, PathChange, Uncovered } from '../messages/index.ts'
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
