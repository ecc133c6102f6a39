import type { Stats } from 'node:fs'
import type { GitChange, PathChange } from '../../messages/index.ts'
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
    // A file with another link still exists elsewhere.
    return stats?.nlink === 1 && isOlder(stats, startedAt)
  })
}

/** The same for repositories. One that was moved within the worktree is restored at its old place, and is no only copy. */
export function repositoriesMovedIn(worktree: Worktree, changes: readonly GitChange[], startedAt: number): GitChange[] {
  if (changes.some(({ after }) => !after)) return []
  return changes.filter(({ path, before }) => !before && isOlder(statOf(worktree.absolute(path)), startedAt))
}

/** A file system that keeps no birth time gives 0. */
function isOlder(stats: Stats | undefined, time: number): boolean {
  return Boolean(stats?.birthtimeMs && Math.max(stats.birthtimeMs, stats.mtimeMs) < time - CLOCK_SLACK_MS)
}
