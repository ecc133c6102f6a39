import type { Conflict, GitChange, GitItem, OnConflict, PathChange } from '../../messages/index.ts'
import type { Journal } from '../../record/index.ts'
import type { Steps } from '../plan/steps.ts'

export interface PlanRequest {
  direction: 'undo' | 'redo'
  steps: Steps
  onConflict: OnConflict | undefined
  /** False for a preview, whose plan need not be kept. */
  willApply: boolean
  /** Whether the agent removed the worktree, so that it may be missing. */
  mayCreateWorktree: boolean
  /** The runs whose background commands are ended first. */
  endingRuns: string[]
}

/** One kind's share of a plan. The lists of all kinds are joined. */
export interface KindPlan {
  changes?: PathChange[]
  gitSteps?: GitChange[]
  restored?: string[]
  merged?: string[]
  conflicts?: Conflict[]
  gitItems?: GitItem[]
  /** The paths that are not taken back. */
  left?: string[]
  /** Changes whenever the plan does, whatever `onConflict` is. */
  digest?: string[]
}

/** One kind of thing that an undo changes, such as files. Each reads only its own fields of the journal. */
export interface ChangeKind {
  /** It changes nothing. */
  plan(request: PlanRequest): Promise<KindPlan>
  /** After a crash it is called again, and must finish the job. Returns the paths that someone has changed meanwhile. */
  apply(journal: Journal): Promise<string[]>
  /**
   * Takes back whatever `apply` has done, also if that failed or was never called. Returns the paths that it leaves because
   * someone has changed them meanwhile. `left` holds those that the kinds before it have left.
   */
  rollBack(journal: Journal, left: readonly string[]): Promise<string[]>
  /** Removes what was kept for a roll-back, once all kinds are applied or all are rolled back. */
  cleanUp?(journal: Journal): Promise<void>
}
