import type { Changes, Entry, PathChange } from '../../messages/index.ts'
import { namesIn, statOf } from '../files.ts'
import { type FolderItem, readFolder, type Snapshot, snapshotOfFolder } from '../git/folders.ts'
import { isFolder } from '../git/modes.ts'
import type { ObjectStore } from '../git/objects.ts'
import { childOf } from '../paths.ts'
import { isSameState, type PathState, stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

export function changeOf(path: string, before: PathState, after: PathState): PathChange {
  return { path, ...(before && { before: entryOf(before) }), ...(after && { after: entryOf(after) }) }
}

function entryOf({ mode, hash }: Entry): Entry {
  return hash === undefined || isFolder({ mode }) ? { mode } : { mode, hash }
}

/** Adds a path's change, if any, to `result`. It is listed as uncovered if the content of either side is not stored. */
export function addChange(
  worktree: Worktree,
  result: Changes,
  path: string,
  before: PathState,
  after: PathState,
): void {
  if (isSameState(before, after)) return
  const gap = before?.gap ?? after?.gap
  if (gap) result.uncovered.push(worktree.uncovered(path, gap.reason))
  else result.changes.push(changeOf(path, before, after))
}

/**
 * What differs between two snapshots. Pass `toIsCurrent` if `to` has just been taken. A path that `from` covered and
 * that has since become ignored is then read from the disk, so that its change can still be undone.
 */
export function compare(worktree: Worktree, from: Snapshot, to: Snapshot, toIsCurrent: boolean): Changes {
  const result: Changes = { changes: [], uncovered: [] }

  const compareWithDisk = (path: string, old: FolderItem): void => {
    const now = worktree.stateAt(path)
    addChange(worktree, result, path, stateOf(old), now)
    const items = readFolder(worktree.objects, snapshotOfFolder(old))
    for (const item of items.values()) if (!item.gap) compareWithDisk(childOf(path, item.name), item)
    for (const name of isFolder(now) ? namesIn(worktree.absolute(path)) : []) {
      if (!items.has(name)) result.uncovered.push(worktree.uncovered(childOf(path, name), 'ignored'))
    }
  }

  const visit = (folder: string, a: Snapshot | undefined, b: Snapshot | undefined): void => {
    if (a?.tree === b?.tree && a?.metadata === b?.metadata) return
    const [olds, news] = [readFolder(worktree.objects, a), readFolder(worktree.objects, b)]
    for (const name of new Set([...olds.keys(), ...news.keys()])) {
      const [path, old, fresh] = [childOf(folder, name), olds.get(name), news.get(name)]
      if (toIsCurrent && old && !old.gap && fresh?.gap?.reason === 'ignored') compareWithDisk(path, old)
      else if (toIsCurrent && old?.gap && fresh && !fresh.gap && isUntouched(worktree, path, old)) continue
      else {
        addChange(worktree, result, path, stateOf(old), stateOf(fresh))
        if (!old?.gap && !fresh?.gap) visit(path, snapshotOfFolder(old), snapshotOfFolder(fresh))
      }
    }
  }

  visit('', from, to)
  return result
}

/** Whether a snapshot recorded the state of a path. A path that did not exist counts as recorded. */
export function snapshotCovers(objects: ObjectStore, snapshot: Snapshot, path: string): boolean {
  let folder: Snapshot | undefined = snapshot
  for (const name of path.split('/')) {
    const item: FolderItem | undefined = readFolder(objects, folder).get(name)
    if (item?.gap) return false
    folder = snapshotOfFolder(item)
  }
  return true
}

function isUntouched(worktree: Worktree, path: string, { gap }: FolderItem): boolean {
  const stats = statOf(worktree.absolute(path))
  return stats !== undefined && stampOf(stats) === gap?.stamp
}

function stateOf(item: FolderItem | undefined): PathState {
  return item && { mode: item.mode, hash: item.metadata ? undefined : item.hash, gap: item.gap }
}
