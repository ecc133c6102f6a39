import { LINK, typeOf } from '../../git/modes.ts'
import { type ObjectFormat, type Refs, resolveRef } from '../formats/refs.ts'
import type { Blobs } from './blobs.ts'

/** The id of each repository's stored state, by the path of its `.git`. */
export type GitStates = Record<string, string>

/** A file or link in a git folder. The blob of a link holds its target. */
export interface StoredFile {
  mode: number
  hash: string
}

/** Files by their path in the git folder. */
export type Files = Record<string, StoredFile>

/** The index's entries, in several blobs. An index that cannot be parsed is one blob of its bytes. */
export interface StoredIndex {
  chunks: string[]
  isDamaged?: true
}

/** One repository at one moment. The fields from `head` to `operation` are its meaning, which an undo takes back. */
export interface GitState {
  format: ObjectFormat
  /** The text of `HEAD`. It is empty if that file is missing. */
  head: string
  /** Local branches and tags. */
  refs: Refs
  /** The stash's reflog entries, oldest first. A bare object id at the end is a stash that has lost its entry. */
  stash: string[]
  index: StoredIndex
  /** The config files, the hooks, and the rules in `info/`. */
  settings: Files
  /** The files of a merge, rebase or similar that is in progress. */
  operation: Files
  /** The commits at which a shallow repository's history ends. */
  shallow: string[]
  /** Absent in a step that changes a repository in place, so that `git gc` cannot change the step's ids. */
  surroundings?: Surroundings | undefined
  /** Set in a step that swaps one whole repository for another. */
  isSwapped?: true | undefined
}

/** What has no meaning of its own, but is needed to recognize a push, or to bring back a deleted repository. */
export interface Surroundings {
  /** Remote-tracking refs, notes and all other refs. */
  refs: Refs
  /** Reflogs and all other files. */
  files: Files
  /** The git folders under `modules/` and `worktrees/`. */
  inner: Record<string, GitState>
  /** For a linked worktree, what only its main repository has, if no capture reaches that by itself. */
  main?: GitState | undefined
  /** The `.pack` and `.promisor` files in `objects/pack`. */
  packs: string[]
  /** What was too large to keep, or could not be read. */
  omitted: string[]
  /** Set in the first state after objects that the repository needs were deleted. */
  hasLostObjects?: true
  /** Its `objects` or its `refs` folder is gone. */
  isHalfDeleted?: true
  /** When `FETCH_HEAD` was written, which shows that a fetch ran even if it brought nothing. */
  fetchedAt: number
  /** The git folder itself. Its `identity` changes when it is deleted and made again. */
  folder: { mode: number; uid: number; gid: number; identity: string }
  pointer?: Pointer | undefined
}

/** A `.git` that is a file or link, and leads to the git folder. */
export interface Pointer {
  kind: 'file' | 'link'
  /** Relative to the folder that holds the `.git`, even if the pointer itself is absolute. */
  gitDir: string
  isAbsolute: boolean
  /** Set in a step that adds only the pointer, so that taking the step back leaves the git folder too. */
  keepsGitDir?: true | undefined
}

export const CONFIG_FILES: readonly string[] = ['config', 'config.worktree']

export function headCommitOf(state: GitState): string | undefined {
  return resolveRef(state.refs, state.head)
}

/** Whether the state is of a linked worktree, whose refs, config and objects belong to another repository. */
export function isLinked(state: GitState): boolean {
  return state.surroundings?.files.commondir !== undefined
}

/** Whether removing the repository removes only its pointer. A submodule's git folder may be older than its pointer. */
export function keepsGitDir(state: GitState): boolean {
  const pointer = state.surroundings?.pointer
  return pointer !== undefined && (pointer.keepsGitDir === true || !isLinked(state))
}

export function isLink(file: StoredFile | undefined): boolean {
  return file !== undefined && typeOf(file.mode) === LINK
}

export function contentOf(blobs: Blobs, file: StoredFile | undefined): Buffer {
  return file ? blobs.get(file.hash) : Buffer.alloc(0)
}

export function stashCommitOf(entry: string): string {
  return entry.split(' ', 1)[0] ?? ''
}

/** Sorts by key, so that equal records are stored as equal bytes. */
export function sorted<T>(record: Record<string, T>): Record<string, T> {
  const keys = Object.keys(record).sort()
  return Object.fromEntries(keys.map((key) => [key, record[key] as T]))
}
