import type { PathChange } from '../../messages/index.ts'
import { createdFiles } from '../../messages/index.ts'
import { statOf } from '../files.ts'
import type { Worktree } from '../scan/worktree.ts'

/** File times come from a clock that ticks more coarsely than `Date.now()`. */
const CLOCK_SLACK_MS = 20

/**
 * The files that a call moved in from a place that is not watched, such as another folder. Each is older than the call,
 * and was not in the worktree. Deleting one would take back half of the move.
 */
export function movedInFromUnwatched(
  worktree: Worktree,
  changes: readonly PathChange[],
  startedAt: number,
): PathChange[] {
  const known = new Set(changes.map(({ before }) => before?.hash))
  return createdFiles(changes).filter(({ path, after }) => {
    const stats = known.has(after?.hash) ? undefined : statOf(worktree.absolute(path))
    // A file with another link still exists elsewhere. A file system that keeps no birth time gives 0.
    if (!stats || stats.nlink > 1 || stats.birthtimeMs === 0) return false
    return Math.max(stats.birthtimeMs, stats.mtimeMs) < startedAt - CLOCK_SLACK_MS
  })
}
