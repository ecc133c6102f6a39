import type { Repository } from '../../repository/repository.ts'
import type { History } from '../objects/history.ts'
import type { Blobs } from '../state/blobs.ts'
import type { GitState } from '../state/state.ts'
import type { Stays } from './stays.ts'

/** A change with its states loaded. A missing state means that there was no repository. */
export interface LoadedChange {
  before: GitState | undefined
  after: GitState | undefined
}

/** What planning for one repository needs. */
export interface PlanContext {
  /** The path of the `.git`. */
  path: string
  repository: Repository
  blobs: Blobs
  history: History
  /** The commits that the changes made, and that a remote has by now. */
  pushed: ReadonlySet<string>
  /** The branches that other worktrees have checked out. */
  heldElsewhere: ReadonlySet<string>
  /** The git folders that the plan removes. */
  leaving: ReadonlySet<string>
  stays: Stays
}
