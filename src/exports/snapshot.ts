export type { SnapshotPatch, SnapshotTracker, UndoPlan } from '../agent/index.ts'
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
