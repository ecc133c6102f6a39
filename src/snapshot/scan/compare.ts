import type { Changes, Entry, PathChange } from '../../messages/index.ts'
import { namesIn, statOf } from '../files.ts'
import { type FolderItem, readFolder, type Snapshot, snapshotOfFolder } from '../git/folders.ts'
import { FILE, FOLDER, isFolder, typeOf } from '../git/modes.ts'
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
  if (gap) result.uncovered.push(worktree.uncovered(path, gap.reason, gap.skipped))
  else result.changes.push(changeOf(path, before, after))
}

export interface CompareOptions {
  /**
   * Whether `to` has just been taken. A path that `from` covered and `to` does not is then read from the disk, so that its
   * change can still be undone.
   */
  toIsCurrent: boolean
  /** Whether to compare ignored paths, and to leave `.git` to the recorder of git's state. Else both are uncovered. */
  coversIgnored?: boolean
  /** Whether a change is recorded elsewhere, and so is left out. It is not asked of an ignored path. */
  isKnown?: IsKnown | undefined
}

export type IsKnown = (path: string, after: PathState) => boolean

export interface Comparison extends Changes {
  /** Whether content that was not stored is gone or has changed. */
  lostContent: boolean
  /** What the files that git has stopped ignoring hold now, as hashes. */
  exposed: string[]
}

/** What differs between two snapshots. A missing snapshot stands for a missing folder. Ignored changes are private. */
export function compare(
  worktree: Worktree,
  from: Snapshot | undefined,
  to: Snapshot | undefined,
  options: CompareOptions,
): Comparison {
  const { toIsCurrent, coversIgnored, isKnown } = options
  const result: Comparison = { changes: [], uncovered: [], lostContent: false, exposed: [] }

  const itemsOf = (snapshot: Snapshot | undefined): Map<string, FolderItem> => {
    const items = readFolder(worktree.objects, snapshot)
    if (coversIgnored) items.delete('.git')
    else for (const item of items.values()) if (item.ignored) items.set(item.name, asGap(item))
    return items
  }

  const add = (path: string, before: PathState, after: PathState, isPrivate: boolean): void => {
    if (!isPrivate && isKnown?.(path, after)) return
    const count = result.changes.length
    addChange(worktree, result, path, before, after)
    if (isPrivate) for (const change of result.changes.slice(count)) change.private = true
    result.lostContent ||= isLost(before, after)
  }

  const compareWithDisk = (path: string, old: FolderItem): void => {
    const now = worktree.stateAt(path)
    add(path, stateOf(old), now, coversIgnored === true)
    const items = itemsOf(snapshotOfFolder(old))
    for (const item of items.values()) if (!item.gap) compareWithDisk(childOf(path, item.name), item)
    for (const name of isFolder(now) ? namesIn(worktree.absolute(path)) : []) {
      const inner = childOf(path, name)
      if (!items.has(name) && !(coversIgnored && worktree.isOffLimits(inner)))
        result.uncovered.push(worktree.uncovered(inner, 'ignored'))
    }
  }

  const visit = (
    folder: string,
    a: Snapshot | undefined,
    b: Snapshot | undefined,
    wasIgnored: boolean,
    isIgnored: boolean,
  ): void => {
    if (a?.tree === b?.tree && a?.metadata === b?.metadata && wasIgnored === isIgnored) return
    const [olds, news] = [itemsOf(a), itemsOf(b)]
    for (const name of new Set([...olds.keys(), ...news.keys()])) {
      const [path, old, fresh] = [childOf(folder, name), olds.get(name), news.get(name)]
      const [was, is] = [Boolean(old && (wasIgnored || old.ignored)), Boolean(fresh && (isIgnored || fresh.ignored))]
      const freshHash = stateOf(fresh)?.hash
      if (was && !is && freshHash) result.exposed.push(freshHash)
      if (toIsCurrent && old && !old.gap && fresh?.gap?.reason === 'ignored') compareWithDisk(path, old)
      else if (toIsCurrent && old?.gap && fresh && !fresh.gap && isUntouched(worktree, path, old, fresh)) continue
      else {
        add(path, stateOf(old), stateOf(fresh), was || is)
        if (!old?.gap && !fresh?.gap) visit(path, snapshotOfFolder(old), snapshotOfFolder(fresh), was, is)
      }
    }
  }

  visit('', from, to, false, false)
  return result
}

/** An ignored item as a gap whose stamp is its content. */
function asGap({ name, mode, hash, metadata }: FolderItem): FolderItem {
  return { name, mode, gap: { reason: 'ignored', stamp: contentStampOf({ hash, metadata }) } }
}

function contentStampOf({ hash, metadata }: Pick<FolderItem, 'hash' | 'metadata'>): string {
  return `${hash} ${metadata}`
}

/** A folder that a tool rebuilds changes all the time, so it counts only if it is gone. A socket or a pipe holds nothing. */
export function isLost(before: PathState, after: PathState): boolean {
  if (!before?.gap || isSameState(before, after) || ![FILE, FOLDER].includes(typeOf(before.mode))) return false
  return before.gap.skipped !== 'rebuilt' || !after
}

/** Gives what was at a path at some moment. */
export type StateReader = (path: string) => PathState | 'not-covered'

/** Reads paths in a snapshot, and each of its folders only once. */
export function snapshotReader(objects: ObjectStore, snapshot: Snapshot, coversIgnored = true): StateReader {
  const folders = new Map<string, Map<string, FolderItem>>()
  return (path) => {
    let folder: Snapshot | undefined = snapshot
    let item: FolderItem | undefined
    for (const name of path.split('/')) {
      const key: string = `${folder?.tree} ${folder?.metadata}`
      const items: Map<string, FolderItem> = folders.get(key) ?? readFolder(objects, folder)
      folders.set(key, items)
      item = items.get(name)
      if (item?.gap || (item?.ignored && !coversIgnored)) return 'not-covered'
      folder = snapshotOfFolder(item)
    }
    return stateOf(item)
  }
}

function isUntouched(worktree: Worktree, path: string, { gap }: FolderItem, fresh: FolderItem): boolean {
  if (gap?.stamp === contentStampOf(fresh)) return true
  const stats = statOf(worktree.absolute(path))
  return stats !== undefined && stampOf(stats) === gap?.stamp
}

function stateOf(item: FolderItem | undefined): PathState {
  return item && { mode: item.mode, hash: item.metadata ? undefined : item.hash, gap: item.gap }
}
