import type { Baseline, Changes, FileDiff, OnConflict, PathChange, RevertPreview } from '../messages/index.ts'
import type { Workspace } from '../workspace/index.ts'
import type { FarFiles } from './far-files.ts'
import type { UndoOperations } from './undo-port.ts'

/** The files that differ from the snapshot `hash`. */
export interface SnapshotPatch {
  hash: string
  files: string[]
}

export interface UndoPlan extends Pick<RevertPreview, 'restored' | 'merged' | 'conflicts'> {
  /** Each change leads from a path's current state to its target. The content of both is stored. */
  changes: PathChange[]
}

/** One session's view of the snapshots of its worktree. All that it stores is kept until `release`. */
export interface SnapshotTracker {
  readonly worktree: string
  /** Absent if the `FileSystemRuntime` has no `runUndo`. */
  readonly undo?: UndoOperations
  /** @internal The `listing` of its `FileSystemRuntime`. */
  readonly listing?: (workspace: Workspace) => Workspace
  /** @internal Present if the files are in a remote workspace. */
  readonly far?: FarFiles

  /** Takes a snapshot, and gives the hash of its tree. */
  track(): Promise<string>
  patch(hash: string): Promise<SnapshotPatch>
  /** Makes the worktree as it was at a snapshot, whoever has changed it since. */
  restore(hash: string): Promise<void>
  /** Puts each listed file back as it was at the first patch that lists it. */
  revert(patches: readonly SnapshotPatch[]): Promise<void>
  /** From a snapshot to now, as a unified diff. */
  diff(hash: string): Promise<string>
  diffFull(from: string, to: string): Promise<FileDiff[]>

  /**
   * The hash of the latest tree, updated with the declared changes since. Only the first call scans the whole worktree.
   */
  lastTree(): Promise<string>
  /** Records the current state of `paths`, even if they are ignored. Without `paths`, records the whole worktree. */
  baseline(paths?: readonly string[]): Promise<Baseline>
  /** What has changed since the baselines were taken. If several cover a path, the first of them is used. */
  changesSince(baselines: readonly Baseline[]): Promise<Changes>
  /** The net effect of patches, oldest first, without what others changed between them. */
  diffChanges(patches: readonly (readonly PathChange[])[]): Promise<FileDiff[]>
  /**
   * Works out how to take patches back, in the order given, and changes nothing. A path in conflict is listed,
   * and is left out of the plan unless `onConflict` is `overwrite`. Every path of an uncertain patch is in conflict.
   */
  planUndo(
    patches: readonly { changes: readonly PathChange[]; uncertain?: boolean }[],
    onConflict?: OnConflict,
  ): Promise<UndoPlan>
  /**
   * Carries out a plan. It can be repeated after a crash. A path that matches neither its `before` nor its `after` is
   * left alone and returned in `skipped`.
   */
  apply(changes: readonly PathChange[]): Promise<{ skipped: string[] }>

  /** Keeps what this session has stored for another one too, as for a fork. */
  share(sessionId: string): Promise<void>
  /** Stops keeping what this session has stored, and deletes whatever no other session needs. */
  release(): Promise<void>
}
