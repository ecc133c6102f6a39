import type { Baseline, Changes, FileDiff, OnConflict, PathChange, RevertPreview } from '../messages/index.ts'

/** The files that differ from the snapshot `hash`. */
export interface SnapshotPatch {
  hash: string
  files: string[]
}

export interface UndoPlan extends Pick<RevertPreview, 'restored' | 'merged' | 'conflicts'> {
  /** From what is there now to what should be. The content on both sides is stored. */
  changes: PathChange[]
}

/** One session's view of the snapshots of its worktree. All that it stores is kept until `release`. */
export interface SnapshotTracker {
  readonly worktree: string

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

  /** The last known tree. It costs no pass, unless it has to take the first snapshot. */
  lastTree(): Promise<string>
  /** Notes how `paths` stand, ignored or not, or without them the whole worktree. */
  baseline(paths?: readonly string[]): Promise<Baseline>
  /** What has changed since. Where baselines cover the same path, the first counts. */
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
   * Carries out a plan. It can be repeated after a crash. A path that by now is neither as `before` nor as `after`
   * says is left alone and returned.
   */
  apply(changes: readonly PathChange[]): Promise<{ skipped: string[] }>

  /** Keeps what this session has stored for another one too, as for a fork. */
  share(sessionId: string): Promise<void>
  /** Lets go of all that this session has stored, and frees the disk that no other session needs. */
  release(): Promise<void>
}
