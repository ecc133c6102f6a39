import { chmodSync, mkdirSync, renameSync, rmdirSync } from 'node:fs'
import { isAbsolute } from 'node:path'
import type { AbandonReport, Entry, PathChange } from '../../messages/index.ts'
import { BelayError, changesFile, reversed } from '../../messages/index.ts'
import { codeOf, ifPresent } from '../errors.ts'
import { namesIn, statOf } from '../files.ts'
import { FOLDER, isFolder } from '../git/modes.ts'
import { ancestorsOf, byPath } from '../paths.ts'
import { isSameState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import { restoreReadOnlyFolders, withWritableFolders } from './read-only-folders.ts'
import { keepOwner, SideFiles } from './side-files.ts'

/**
 * Writes changes to the worktree in two phases. The first writes all new content to side files, so a full disk stops it
 * before anything has changed. The second only renames, and keeps the old content in side files for a roll-back.
 * Calling it again after a crash finishes the job. Paths that are in neither state of their change are returned.
 */
export function applyChanges(
  worktree: Worktree,
  changes: readonly PathChange[],
  mayBeOutside: boolean,
): { skipped: string[] } {
  worktree.assertPresent()
  for (const { path } of changes) worktree.assertWritable(path, mayBeOutside)
  restoreReadOnlyFolders(worktree, changes)
  const sorted = withMissingFolders(worktree, changes).sort(byPath)
  const sides = new SideFiles(worktree, sorted)
  const skipped = new Set<string>()

  /** It is asked again just before each rename, to leave the least time for someone else to change the path. */
  const isDue = (change: PathChange): boolean => {
    const progress = progressOf(worktree, sides, change)
    if (progress === 'unknown') skipped.add(change.path)
    return progress === 'not-done'
  }
  const move = (from: string, to: string): void => {
    const paths = [worktree.absolute(from), worktree.absolute(to)] as const
    withWritableFolders(worktree, paths, () => renameSync(...paths))
  }
  const moveAside = ({ path, before }: PathChange): void => {
    // After a crash, the folder that replaces the file may be there already.
    if (before?.hash && statOf(worktree.absolute(path))?.isDirectory() === false) move(path, sides.pathOf(path, before))
  }

  const due = sorted.filter(isDue)
  for (const { path, after } of due) {
    if (after?.hash && worktree.isReachable(sides.pathOf(path, after)))
      sides.stage(path, { ...after, hash: after.hash })
  }

  for (const change of due.toReversed()) {
    const { path, before, after } = change
    if (!before || (after && isFolder(before) === isFolder(after)) || !isDue(change)) continue
    if (!isFolder(before)) moveAside(change)
    else if (!removeFolder(worktree, worktree.absolute(path)) && after) skipped.add(path)
  }
  for (const change of due) {
    const { path, after } = change
    if (!after || skipped.has(path) || !isDue(change)) continue
    if (!worktree.isReachable(path)) skipped.add(path)
    else if (isFolder(after)) makeFolder(worktree, worktree.absolute(path))
    else {
      moveAside(change)
      move(sides.pathOf(path, after), path)
    }
  }
  // Modes come last and innermost first, since a folder's own mode may forbid what is done inside it.
  for (const { path, after } of due.toReversed()) {
    if (after && isFolder(after) && !skipped.has(path)) chmodSync(worktree.absolute(path), after.mode & 0o7777)
  }
  return { skipped: [...skipped].sort() }
}

/**
 * Throws if an empty folder stands in for the worktree, as the mount point of a missing disk does. Applying a journal to
 * it would skip every path, and leave the real worktree half done for good.
 */
export function assertNotStandIn(worktree: Worktree, changes: readonly PathChange[]): void {
  worktree.assertPresent()
  const hasLastingPath = changes.some(({ path, before, after }) => before && after && !isAbsolute(path))
  if (!hasLastingPath || namesIn(worktree.path).length > 0) return
  throw new BelayError(
    'worktree-missing',
    `The worktree ${worktree.path} is empty. Was it moved, or is its disk missing?`,
  )
}

/** Removes the side files of `applyChanges`, in either direction. */
export function removeSideFiles(worktree: Worktree, changes: readonly PathChange[]): void {
  worktree.assertPresent()
  restoreReadOnlyFolders(worktree, changes)
  new SideFiles(worktree, changes).removeAll()
}

/** Applies all of the changes, or if one fails, none. It is for callers that keep no journal. */
export function applyAtOnce(worktree: Worktree, given: readonly PathChange[]): { skipped: string[] } {
  worktree.assertPresent()
  for (const { path } of given) worktree.assertWritable(path)
  const changes = withMissingFolders(worktree, given)
  const sides = new SideFiles(worktree, changes)
  const notDone = changes.filter((change) => progressOf(worktree, sides, change) === 'not-done')
  try {
    const result = applyChanges(worktree, changes, false)
    sides.removeAll()
    return result
  } catch (error) {
    applyChanges(worktree, notDone.map(reversed), false)
    sides.removeAll()
    throw error
  }
}

/** Finds where each change stands. A path that a crash left between two renames gets its old content back first. */
export function inspectChanges(worktree: Worktree, changes: readonly PathChange[]): AbandonReport {
  const files = changes.filter(changesFile)
  const sides = new SideFiles(worktree, changes)
  for (const { path, before, after } of files) {
    const side = before?.hash && after && worktree.absolute(sides.pathOf(path, before))
    if (!side || !statOf(side) || worktree.stateAt(path, false)) continue
    const paths = [side, worktree.absolute(path)] as const
    try {
      withWritableFolders(worktree, paths, () => renameSync(...paths))
    } catch {
      // The path is then reported as unknown, and its content is in the trash. The other paths can still be told.
    }
  }
  const stateOf = ({ path, before, after }: PathChange): AbandonReport['files'][number]['state'] => {
    const now = worktree.stateAt(path, false)
    return isSameState(now, after) ? 'done' : isSameState(now, before) ? 'not-done' : 'unknown'
  }
  return { files: files.map((change) => ({ path: change.path, state: stateOf(change) })) }
}

function progressOf(
  worktree: Worktree,
  sides: SideFiles,
  { path, before, after }: PathChange,
): 'done' | 'not-done' | 'unknown' {
  const now = worktree.stateAt(path, false)
  if (isSameState(now, after)) return 'done'
  if (isSameState(now, before)) return 'not-done'
  // A crash can leave a folder with the mode that it has while it is being filled.
  if (isFolder(now)) return isFolder(before) || isFolder(after) ? 'not-done' : 'unknown'
  if (now || !before || !after) return 'unknown'
  // It can also fall between moving the old thing away and moving the new one in.
  const isAside = (entry: Entry): boolean =>
    !entry.hash || statOf(worktree.absolute(sides.pathOf(path, entry))) !== undefined
  return isAside(before) && isAside(after) ? 'not-done' : 'unknown'
}

/** A plan lists the folders that it needs, but a caller's own list may not, and someone may have removed one since. */
function withMissingFolders(worktree: Worktree, changes: readonly PathChange[]): PathChange[] {
  const listed = new Set(changes.map(({ path }) => path))
  const needed = new Set(changes.flatMap(({ path, before, after }) => (after && !before ? ancestorsOf(path) : [])))
  const missing = [...needed].filter((folder) => !listed.has(folder) && !worktree.stateAt(folder, false))
  return [...changes, ...missing.map((path) => ({ path, after: { mode: FOLDER | 0o755 } }))]
}

/** Returns `false` for a folder that is not empty, and leaves it. */
function removeFolder(worktree: Worktree, absolute: string): boolean {
  try {
    withWritableFolders(worktree, [absolute], () => ifPresent(() => rmdirSync(absolute)))
    return true
  } catch (error) {
    if (codeOf(error) === 'ENOTEMPTY' || codeOf(error) === 'EEXIST') return false
    throw error
  }
}

export function makeFolder(worktree: Worktree, absolute: string): void {
  if (statOf(absolute)) return
  withWritableFolders(worktree, [absolute], () => mkdirSync(absolute, 0o700))
  keepOwner(absolute)
}
