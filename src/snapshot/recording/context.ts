import type { GitRecorder } from '../git-state/recorder.ts'
import type { ScanContext } from '../scan/baseline.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { SharedCall } from './open-calls.ts'
import type { Surroundings } from './surroundings.ts'

/** All that a thread keeps for one worktree, and the session that an operation is for. */
export interface RecordContext extends ScanContext {
  /** Absent if git's state is not recorded. */
  git: GitRecorder | undefined
  surroundings: Surroundings
  /** The same worktree, with the larger files that the write log covers. */
  loggedWorktree: Worktree
  /** What the commands of other sessions have written to their logs, and not yet announced. */
  loggedByOthers(context: RecordContext, since: number): SharedCall[]
}
