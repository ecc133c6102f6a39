import type { Json } from '../content.ts'
import { messageOf } from '../errors.ts'
import type { GitChange } from './git.ts'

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
  /** Relative to the worktree, with forward slashes. A change outside the worktree has an absolute path. */
  path: string
  before?: Entry
  after?: Entry
  /** The content may be secret, so diffs and reports give only the file's name and size. */
  private?: true
}

export const UNCOVERED_REASONS = [
  'ignored',
  'too-large',
  'too-many-files',
  'outside-worktree',
  'unreadable',
  'snapshot-failed',
  'abandoned',
  'git',
  'irreversible',
  'no-undo',
] as const

/** Something that may have changed and that undo cannot take back. */
export interface Uncovered {
  /** Absent where it is about the whole call. */
  path?: string
  reason: (typeof UNCOVERED_REASONS)[number]
  message: string
}

export interface Changes {
  changes: PathChange[]
  uncovered: Uncovered[]
}

/** All that is known of what a call changed. */
export interface CallChanges extends Changes {
  /**
   * How the changes were found. `declared`: the call named its paths. `logged`: the kernel named them as its command
   * went. `compared`: the whole tree was compared, which cannot tell who wrote. `compared-basic`: the same, without
   * ignored files and git's state. Format 1 did not say.
   */
  how?: 'declared' | 'logged' | 'compared' | 'compared-basic'
  /** They were found after a crash, so they may hold other people's changes too. */
  uncertain?: true
  git?: GitChange[]
  /** Changes in the rest of the repository that the worktree is part of. */
  outside?: PathChange[]
  /** The call removed the worktree itself, which had this mode. */
  removedWorktree?: number
  /** The created files that may be the only copy of something that undo cannot restore. */
  onlyCopies?: string[]
  /** The paths that a command of another session, running at the same time, may have changed instead. */
  contested?: string[]
  /** The paths that a command of the app, running at the same time, may have changed instead. */
  besideApp?: string[]
  /** The paths that changed during the call, and were put down to another session's command because that names them. */
  ceded?: string[]
  /** The SQLite databases among the changes. Each goes back together with its side files. */
  databases?: string[]
  /** The folders whose contents were not compared. */
  unwatched?: string[]
  /** What each repository's HEAD named as the call ended, by the path of its `.git`. */
  heads?: Heads
  /** What it named as the call began, where that was different. */
  headsBefore?: Heads
  onRequest?: ChangesOnRequest
}

/** Changes that may well be a person's, so that an undo takes one back only if it is named. */
export interface ChangesOnRequest {
  /** `background`: a background command, after its turn had ended. `unknown`: none of the agent's commands. */
  writer: 'background' | 'unknown'
  changes: PathChange[]
  /** The paths that changed too, and that cannot be taken back. */
  unsaved?: string[]
}

/** A branch's full name, or `detached`, by the path of each repository's `.git`. */
export type Heads = Record<string, string>

/** What a call changed. Reverts and summaries are made from these alone. */
export interface PatchPart extends CallChanges {
  id: string
  type: 'patch'
  /** The ids of its `tool` parts: several where calls overlapped. */
  calls: string[]
  /** Its call was abandoned, and may have gone on changing files. */
  incomplete?: true
  /** An undo that is final has taken all of it back. */
  reverted?: true
  /** The paths that a final undo has taken back, where that is only a part of it. */
  undone?: string[]
  /** The background commands that the call started. */
  background?: { runId: string; command: string }[]
  /** The prompt of its turn, if an undo of the conversation deleted that turn and left these changes. */
  movedFrom?: string
}

export interface FileDiff {
  file: string
  /** A unified diff. */
  patch: string
  additions: number
  deletions: number
  status: 'added' | 'deleted' | 'modified'
  /** The content may be secret, so `patch` gives only sizes. */
  private?: true
  /** `patch` only says that the diff is left out. The diff has about `length` characters. The line counts are true. */
  omitted?: { length: number }
}

export type OnConflict = 'skip' | 'overwrite'

/** Whether there is nothing to store. A command's patch is always stored, so that a report can say what was not watched. */
export function isEmpty({ changes, uncovered, how }: CallChanges): boolean {
  return changes.length === 0 && uncovered.length === 0 && (how === undefined || how === 'declared')
}

/** Whether a change is to a file or a link, and not only to a folder. */
export function changesFile({ before, after }: PathChange): boolean {
  return (before?.hash ?? after?.hash) !== undefined && (before?.hash !== after?.hash || before?.mode !== after?.mode)
}

export function createdFiles(changes: readonly PathChange[]): PathChange[] {
  return changes.filter(({ before, after }) => !before?.hash && after?.hash)
}

/** One change for each path, from its first `before` to its last `after`. `changes` are oldest first. */
export function netChanges(changes: readonly PathChange[]): PathChange[] {
  const net = new Map<string, PathChange>()
  for (const change of changes) {
    const first = net.get(change.path)
    net.set(change.path, first ? { ...first, after: change.after } : change)
  }
  return [...net.values()]
}

export function reversed<T extends PathChange | GitChange>({ before, after, ...change }: T): T {
  return { ...change, ...(after && { before: after }), ...(before && { after: before }) } as T
}

/** What stands for the changes of a call that could not be recorded. */
export function snapshotFailed(error: unknown): Changes {
  return { changes: [], uncovered: [{ reason: 'snapshot-failed', message: messageOf(error) }] }
}

/** A change that an undo made. */
export interface RevertedChange extends PathChange {
  /** A later undo overwrote a hand edit of this path. If a redo of this change conflicts with that edit, the edit stays. */
  superseded?: true
}
