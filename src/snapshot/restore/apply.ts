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
import { same } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'

/** Carries out changes, each in one rename. Done again after a crash, it finishes the job. */
export function apply(worktree: Worktree, changes: readonly PathChange[]): { skipped: string[] } {
  worktree.assertPresent()
  for (const { path } of changes) worktree.assertWritable(path)
  // Refuses before the first write, if anything that is to be written is lost.
  for (const { after } of changes) if (after?.hash) worktree.objects.read('blob', after.hash)

  const sorted = changes.toSorted(byPath)
  const skipped = new Set<string>()
  /** Asked just before each write, to leave others the least time to get in between. */
  const isDue = ({ path, before, after }: PathChange): boolean => {
    const now = worktree.look(path, false)
    if (same(now, after)) return false
    const halfDone = !now && isFolder(before) !== isFolder(after) && before && after
    if (same(now, before) || halfDone) return true
    skipped.add(path)
    return false
  }

  for (const { path } of sorted) {
    if (worktree.look(draftOf(path), false)) rmSync(worktree.absolute(draftOf(path)), { recursive: true })
  }
  for (const change of sorted.toReversed()) {
    const { path, before, after } = change
    const inTheWay = !after || (before && isFolder(before) !== isFolder(after))
    if (inTheWay && isDue(change) && !remove(worktree.absolute(path)) && after) skipped.add(path)
  }
  for (const change of sorted) {
    const { path, after } = change
    if (!after || skipped.has(path) || !isDue(change)) continue
    if (makeFolders(worktree, path)) write(worktree, path, after)
    else skipped.add(path)
  }
  return { skipped: [...skipped].sort() }
}

/** The same name each time, so that a repeat finds what a crash left. */
function draftOf(path: string): string {
  return childOf(parentOf(path), `.belay-${createHash('sha1').update(path).digest('hex').slice(0, 16)}`)
}

/** A folder that holds something is left. */
function remove(absolute: string): boolean {
  const stats = statOf(absolute)
  try {
    if (stats) inParent(absolute, () => (stats.isDirectory() ? rmdirSync(absolute) : unlinkSync(absolute)))
    return true
  } catch (error) {
    if (codeOf(error) === 'ENOTEMPTY' || codeOf(error) === 'EEXIST') return false
    throw error
  }
}

/** Fails where a link or a file is on the way. */
function makeFolders(worktree: Worktree, path: string): boolean {
  return ancestorsOf(path).every((folder) => {
    const stats = statOf(worktree.absolute(folder))
    if (!stats) mkdirSync(worktree.absolute(folder))
    return stats?.isDirectory() ?? true
  })
}

function write(worktree: Worktree, path: string, { mode, hash }: Entry): void {
  const [absolute, draft] = [worktree.absolute(path), worktree.absolute(draftOf(path))]
  const old = statOf(absolute)
  if (old?.isDirectory()) {
    chmodSync(absolute, mode & 0o7777)
    return
  }
  const bytes = hash === undefined ? undefined : worktree.objects.read('blob', hash)
  inParent(absolute, () => {
    try {
      if (!bytes) mkdirSync(draft, 0o700)
      else if (typeOf(mode) === LINK) symlinkSync(bytes, draft)
      else writeFileSync(draft, bytes, { flag: 'wx', mode: 0o600 })
      // Root must not take the user's files over.
      if (process.getuid?.() === 0) giveAway(draft, old ?? lstatSync(dirname(absolute)))
      if (typeOf(mode) !== LINK) chmodSync(draft, mode & 0o7777)
      renameSync(draft, absolute)
    } catch (error) {
      rmSync(draft, { recursive: true, force: true })
      throw error
    }
  })
}

function giveAway(path: string, { uid, gid }: { uid: number; gid: number }): void {
  try {
    lchownSync(path, uid, gid)
  } catch {
    // Some mounts refuse, and the content matters more than the owner.
  }
}

/** Opens a read-only folder for as long as `work` takes. */
function inParent(absolute: string, work: () => void): void {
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
