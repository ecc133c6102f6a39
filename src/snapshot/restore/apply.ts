import { createHash } from 'node:crypto'
import {
  chmodSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname } from 'node:path'
import type { Entry, PathChange } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'
import { statOf } from '../files.ts'
import { isFolder, LINK, typeOf } from '../git/modes.ts'
import { ancestorsOf, byPath, childOf, parentOf } from '../paths.ts'
import { isSameState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'

/** Writes changes to the worktree, each with one rename. Calling it again after a crash finishes the job. */
export function apply(worktree: Worktree, changes: readonly PathChange[]): { skipped: string[] } {
  worktree.assertPresent()
  for (const { path } of changes) worktree.assertWritable(path)
  // Read all content first, so that a damaged store fails the call before any file is changed.
  for (const { after } of changes) if (after?.hash) worktree.objects.read('blob', after.hash)

  const sorted = changes.toSorted(byPath)
  const skipped = new Set<string>()
  /** Checked just before each write, to leave the least time for someone else to change the path in between. */
  const needsChange = ({ path, before, after }: PathChange): boolean => {
    const now = worktree.stateAt(path, false)
    if (isSameState(now, after)) return false
    // A crash can fall between removing a file and creating the folder that replaces it, or the reverse.
    const halfDone = !now && isFolder(before) !== isFolder(after) && before && after
    if (isSameState(now, before) || halfDone) return true
    skipped.add(path)
    return false
  }

  for (const { path } of sorted) {
    if (worktree.stateAt(draftPathOf(path), false)) rmSync(worktree.absolute(draftPathOf(path)), { recursive: true })
  }
  for (const change of sorted.toReversed()) {
    const { path, before, after } = change
    const inTheWay = !after || (before && isFolder(before) !== isFolder(after))
    if (inTheWay && needsChange(change) && !remove(worktree.absolute(path)) && after) skipped.add(path)
  }
  for (const change of sorted) {
    const { path, after } = change
    if (!after || skipped.has(path) || !needsChange(change)) continue
    if (makeFolders(worktree, path)) write(worktree, path, after)
    else skipped.add(path)
  }
  return { skipped: [...skipped].sort() }
}

/** The temporary name for a path's new content. It is always the same, so that a retry can delete what a crash left. */
function draftPathOf(path: string): string {
  return childOf(parentOf(path), `.belay-${createHash('sha1').update(path).digest('hex').slice(0, 16)}`)
}

/** Removes a file, link or empty folder. Returns `false` for a folder that is not empty, and leaves it. */
function remove(absolute: string): boolean {
  const stats = statOf(absolute)
  try {
    if (stats) withWritableParent(absolute, () => (stats.isDirectory() ? rmdirSync(absolute) : unlinkSync(absolute)))
    return true
  } catch (error) {
    if (codeOf(error) === 'ENOTEMPTY' || codeOf(error) === 'EEXIST') return false
    throw error
  }
}

/** Creates the missing folders above a path. Returns `false` if a link or a file stands in the place of one. */
function makeFolders(worktree: Worktree, path: string): boolean {
  return ancestorsOf(path).every((folder) => {
    const stats = statOf(worktree.absolute(folder))
    if (!stats) mkdirSync(worktree.absolute(folder))
    return stats?.isDirectory() ?? true
  })
}

function write(worktree: Worktree, path: string, { mode, hash }: Entry): void {
  const [absolute, draft] = [worktree.absolute(path), worktree.absolute(draftPathOf(path))]
  const old = statOf(absolute)
  if (old?.isDirectory()) {
    chmodSync(absolute, mode & 0o7777)
    return
  }
  const bytes = hash === undefined ? undefined : worktree.objects.read('blob', hash)
  withWritableParent(absolute, () => {
    try {
      if (!bytes) mkdirSync(draft, 0o700)
      else if (typeOf(mode) === LINK) symlinkSync(bytes, draft)
      else writeFileSync(draft, bytes, { flag: 'wx', mode: 0o600 })
      // When running as root, keep the owner of the old file or of its folder, so that the user can still edit the
      // file.
      if (process.getuid?.() === 0) setOwner(draft, old ?? lstatSync(dirname(absolute)))
      if (typeOf(mode) !== LINK) chmodSync(draft, mode & 0o7777)
      renameSync(draft, absolute)
    } catch (error) {
      rmSync(draft, { recursive: true, force: true })
      throw error
    }
  })
}

function setOwner(path: string, { uid, gid }: { uid: number; gid: number }): void {
  try {
    lchownSync(path, uid, gid)
  } catch {
    // Some mounts refuse, and the content matters more than the owner.
  }
}

/**
 * Runs `work`. If it fails because the parent folder is read-only, retries with that folder made writable meanwhile.
 */
function withWritableParent(absolute: string, work: () => void): void {
  try {
    work()
  } catch (error) {
    const folder = dirname(absolute)
    const { mode } = lstatSync(folder)
    if (codeOf(error) !== 'EACCES' || mode & 0o200) throw error
    chmodSync(folder, mode | 0o200)
    try {
      work()
    } finally {
      chmodSync(folder, mode)
    }
  }
}
