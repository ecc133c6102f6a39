import type { Changes, Entry, PathChange } from '../../messages/index.ts'
import { namesIn, statOf } from '../files.ts'
import { type Item, inside, readFolder, type Snapshot } from '../git/folders.ts'
import { isFolder } from '../git/modes.ts'
import type { Objects } from '../git/objects.ts'
import { childOf } from '../paths.ts'
import { type Found, same, stampOf } from './path-state.ts'
import type { Worktree } from './worktree.ts'

export function changeOf(path: string, before: Found, after: Found): PathChange {
  return { path, ...(before && { before: entryOf(before) }), ...(after && { after: entryOf(after) }) }
}

function entryOf({ mode, hash }: Entry): Entry {
  return hash === undefined || isFolder({ mode }) ? { mode } : { mode, hash }
}

/** Adds what happened at a path to `result`. Where either side is not known, it cannot be undone. */
export function record(worktree: Worktree, result: Changes, path: string, before: Found, after: Found): void {
  if (same(before, after)) return
  const gap = before?.gap ?? after?.gap
  if (gap) result.uncovered.push(worktree.uncovered(path, gap.reason))
  else result.changes.push(changeOf(path, before, after))
}

/**
 * What differs between two snapshots. If `to` is of this moment, it is `live`: a path that `from` covered is then
 * followed on disk even though it has become ignored.
 */
export function compare(worktree: Worktree, from: Snapshot, to: Snapshot, live: boolean): Changes {
  const result: Changes = { changes: [], uncovered: [] }

  const follow = (path: string, old: Item): void => {
    const now = worktree.look(path)
    record(worktree, result, path, foundOf(old), now)
    const items = readFolder(worktree.objects, inside(old))
    for (const item of items.values()) if (!item.gap) follow(childOf(path, item.name), item)
    for (const name of isFolder(now) ? namesIn(worktree.absolute(path)) : []) {
      if (!items.has(name)) result.uncovered.push(worktree.uncovered(childOf(path, name), 'ignored'))
    }
  }

  const visit = (folder: string, a: Snapshot | undefined, b: Snapshot | undefined): void => {
    if (a?.tree === b?.tree && a?.shape === b?.shape) return
    const [olds, news] = [readFolder(worktree.objects, a), readFolder(worktree.objects, b)]
    for (const name of new Set([...olds.keys(), ...news.keys()])) {
      const [path, old, fresh] = [childOf(folder, name), olds.get(name), news.get(name)]
      if (live && old && !old.gap && fresh?.gap?.reason === 'ignored') follow(path, old)
      else if (live && old?.gap && fresh && !fresh.gap && isUntouched(worktree, path, old)) continue
      else {
        record(worktree, result, path, foundOf(old), foundOf(fresh))
        if (!old?.gap && !fresh?.gap) visit(path, inside(old), inside(fresh))
      }
    }
  }

  visit('', from, to)
  return result
}

/** Whether a snapshot knows what was at a path, if only that nothing was. */
export function knows(objects: Objects, snapshot: Snapshot, path: string): boolean {
  let folder: Snapshot | undefined = snapshot
  for (const name of path.split('/')) {
    const item: Item | undefined = readFolder(objects, folder).get(name)
    if (item?.gap) return false
    folder = inside(item)
  }
  return true
}

function isUntouched(worktree: Worktree, path: string, { gap }: Item): boolean {
  const stats = statOf(worktree.absolute(path))
  return stats !== undefined && stampOf(stats) === gap?.stamp
}

function foundOf(item: Item | undefined): Found {
  return item && { mode: item.mode, hash: item.shape ? undefined : item.hash, gap: item.gap }
}
