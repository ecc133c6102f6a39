import type { Json } from './content.ts'
import { messageOf } from './errors.ts'

/** How things stood before a call. It is small, and stays usable in a later process. */
export type Baseline = NonNullable<Json>

/** What is at a path. */
export interface Entry {
  /** The whole of `st_mode`, so it also tells a file from a symbolic link or a folder. */
  mode: number
  /** The git blob of the bytes, or of a link's target. A folder has none. */
  hash?: string
}

/** A missing `before` or `after` means that nothing was there. */
export interface PathChange {
  /** Relative to the worktree, with forward slashes. */
  path: string
  before?: Entry
  after?: Entry
}

/** Something that may have changed and that undo cannot take back. */
export interface Uncovered {
  /** Absent where it is about the whole call. */
  path?: string
  reason:
    | 'ignored'
    | 'too-large'
    | 'too-many-files'
    | 'outside-worktree'
    | 'unreadable'
    | 'snapshot-failed'
    | 'abandoned'
  message: string
}

export interface Changes {
  changes: PathChange[]
  uncovered: Uncovered[]
}

/** What a call changed. Reverts and summaries are made from these alone. */
export interface PatchPart extends Changes {
  id: string
  type: 'patch'
  /** The ids of its `tool` parts: several where calls overlapped. */
  calls: string[]
  /** Its call was abandoned, and may have gone on changing files. */
  incomplete?: true
  /** It was taken after a crash, so it may hold other people's changes too. */
  uncertain?: true
  /** A revert of the files alone has taken it back. */
  reverted?: true
}

export interface FileDiff {
  file: string
  /** A unified diff. */
  patch: string
  additions: number
  deletions: number
  status: 'added' | 'deleted' | 'modified'
}

export type OnConflict = 'skip' | 'overwrite'

/** What a revert would do to each file. */
export interface RevertPreview {
  /** Nobody has changed these files since, so they go back exactly. */
  restored: string[]
  /** The paths in `restored` that go back to not existing. */
  deleted: string[]
  /** Someone has changed these files since. The agent's change comes out, and the rest stays. */
  merged: string[]
  conflicts: string[]
  uncovered: Uncovered[]
}

export function isEmpty({ changes, uncovered }: Changes): boolean {
  return changes.length === 0 && uncovered.length === 0
}

export function snapshotFailed(error: unknown): Changes {
  return { changes: [], uncovered: [{ reason: 'snapshot-failed', message: messageOf(error) }] }
}
