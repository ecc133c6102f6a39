import { basename, dirname, join } from 'node:path'
import type { Uncovered } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'
import { namesIn, realPathOf, statOf } from '../files.ts'
import { isFolder } from '../git/modes.ts'
import { ancestorsOf, below, childOf, within } from '../paths.ts'
import { Budget } from './budget.ts'
import type { Found } from './path-state.ts'
import type { Worktree } from './worktree.ts'

/** The paths in the worktree that declared ones stand for. A link stands for itself and for where it leads. */
export function locate(worktree: Worktree, declared: readonly string[]): { roots: string[]; uncovered: Uncovered[] } {
  const roots = new Set<string>()
  const uncovered: Uncovered[] = []
  for (const given of declared) {
    try {
      const absolute = below(worktree.path, given)
      const real = realPathOf(absolute)
      const target = within(worktree.path, real)
      const itself = within(worktree.path, join(realPathOf(dirname(absolute)), basename(absolute)))
      for (const path of [itself, target]) if (path !== undefined && !worktree.isOffLimits(path)) roots.add(path)
      if (target === undefined) uncovered.push(worktree.uncovered(real, 'outside-worktree'))
      else if (worktree.isOffLimits(target)) uncovered.push(worktree.uncovered(target, 'ignored'))
    } catch {
      uncovered.push(worktree.uncovered(given, 'unreadable'))
    }
  }
  return { roots: [...roots], uncovered }
}

/** Stores what is at each root and under it, ignored or not, and notes the folders above it. */
export function capture(worktree: Worktree, roots: readonly string[]): Map<string, NonNullable<Found>> {
  const found = new Map<string, NonNullable<Found>>()
  const note = (path: string): Found => {
    const entry = found.get(path) ?? worktree.look(path)
    if (entry && path) found.set(path, entry)
    return entry
  }
  for (const root of roots) {
    for (const folder of ancestorsOf(root)) note(folder)
    const entry = note(root)
    if (!entry || !isFolder(entry)) continue
    try {
      for (const path of contentsOf(worktree, root)) note(path)
    } catch (error) {
      if (codeOf(error) !== 'too-many-files' && codeOf(error) !== 'EACCES') throw error
      const reason = codeOf(error) === 'EACCES' ? 'unreadable' : 'too-many-files'
      // No stamp can say whether something deep inside has changed.
      found.set(root, { mode: entry.mode, gap: { reason, stamp: String(Math.random()) } })
    }
  }
  return found
}

/** Every path under a folder, but for those that are off limits. */
function contentsOf(worktree: Worktree, root: string): string[] {
  const budget = new Budget(worktree)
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
