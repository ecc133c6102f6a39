import { basename, dirname, join, resolve } from 'node:path'
import type { Uncovered } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'
import { namesIn, realPathOf, statOf } from '../files.ts'
import { isFolder } from '../git/modes.ts'
import { ancestorsOf, childOf, joinUnresolved, relativeWithin } from '../paths.ts'
import { ScanBudget } from './budget.ts'
import { type PathState, stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

/** Some file systems count time in steps of two seconds. */
const COARSEST_CLOCK_MS = 2_100

/** Turns the paths that a tool call declared into paths in the worktree. A link yields both itself and its target. */
export function resolveDeclaredPaths(
  worktree: Worktree,
  declared: readonly string[],
): { roots: string[]; uncovered: Uncovered[] } {
  const roots = new Set<string>()
  const uncovered: Uncovered[] = []
  for (const given of declared) {
    try {
      const absolute = joinUnresolved(worktree.path, given)
      const real = realPathOf(absolute)
      const target = relativeWithin(worktree.path, real)
      const itself = relativeWithin(worktree.path, join(realPathOf(dirname(absolute)), basename(absolute)))
      for (const path of [itself, target]) if (path !== undefined && !worktree.isOffLimits(path)) roots.add(path)
      if (target === undefined) uncovered.push(worktree.uncovered(real, 'outside-worktree'))
      else if (worktree.isOffLimits(target)) uncovered.push(worktree.uncovered(target, 'ignored'))
    } catch {
      uncovered.push(worktree.uncovered(given, 'unreadable'))
    }
  }
  return { roots: [...roots], uncovered }
}

/**
 * A mark that changes when the file at an uncovered path is written. There is none for a folder, whose times do not show
 * changes deep inside it, or for a file so recent that another write could leave its times the same.
 */
export function markOf(worktree: Worktree, { path, reason }: Uncovered): string | null {
  if (path === undefined || reason === 'unreadable') return null
  try {
    const stats = statOf(resolve(worktree.path, path))
    if (!stats) return 'missing'
    return stats.isFile() && Date.now() - stats.ctimeMs > COARSEST_CLOCK_MS ? `${stats.ino} ${stampOf(stats)}` : null
  } catch {
    return null
  }
}

/** Stores each root and everything under it, even if ignored, and records the folders that contain it. */
export function captureDeclaredPaths(
  worktree: Worktree,
  roots: readonly string[],
): Map<string, NonNullable<PathState>> {
  const states = new Map<string, NonNullable<PathState>>()
  const captureOne = (path: string): PathState => {
    const entry = states.get(path) ?? worktree.stateAt(path)
    if (entry && path) states.set(path, entry)
    return entry
  }
  for (const root of roots) {
    for (const folder of ancestorsOf(root)) captureOne(folder)
    const entry = captureOne(root)
    if (!entry || !isFolder(entry)) continue
    try {
      for (const path of contentsOf(worktree, root)) captureOne(path)
    } catch (error) {
      if (codeOf(error) !== 'too-many-files' && codeOf(error) !== 'EACCES') throw error
      const reason = codeOf(error) === 'EACCES' ? 'unreadable' : 'too-many-files'
      // A folder's times do not show changes deep inside it, so a random stamp makes it always count as changed.
      states.set(root, { mode: entry.mode, gap: { reason, stamp: String(Math.random()) } })
    }
  }
  return states
}

/** Every path under a folder, except those that are off limits. */
function contentsOf(worktree: Worktree, root: string): string[] {
  const budget = new ScanBudget(worktree)
  const paths: string[] = []
  const visit = (folder: string): void => {
    for (const name of namesIn(worktree.absolute(folder))) {
      const path = childOf(folder, name)
      if (worktree.isOffLimits(path)) continue
      const stats = statOf(worktree.absolute(path))
      budget.spend(1, stats?.isFile() ? stats.size : 0)
      paths.push(path)
      if (stats?.isDirectory()) visit(path)
    }
  }
  visit(root)
  return paths
}
