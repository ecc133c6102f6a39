import type { Uncovered } from '../../messages/index.ts'
import { FILE, FOLDER } from './modes.ts'
import type { ObjectStore } from './objects.ts'
import { readTree, writeTree } from './trees.ts'

/** Marks a path whose content is not stored. `stamp` changes when the path does, so that the change can be reported. */
export interface CoverageGap {
  reason: Uncovered['reason']
  stamp: string
}

/**
 * A folder at one moment, as the hashes of two trees. `tree` is its ordinary git tree, and is absent if it holds no
 * file. `metadata` holds what git trees cannot: full modes, empty folders and coverage gaps.
 */
export interface Snapshot {
  tree?: string | undefined
  metadata: string
}

/**
 * One name in a snapshot's folder. A file or link has a `hash`. A folder has `metadata`, and also a `hash` if it holds
 * a file.
 */
export interface FolderItem {
  name: string
  mode: number
  hash?: string | undefined
  metadata?: string | undefined
  gap?: CoverageGap | undefined
}

type ListingRow = [name: string, mode: number, metadataOrGap?: string | CoverageGap]

/** The JSON listing of a metadata tree. It holds no content hashes, so editing a file does not change it. */
export function listingOf(items: readonly FolderItem[]): string {
  const rows = items.map(({ name, mode, metadata, gap }): ListingRow => {
    const detail = gap ?? metadata
    return detail ? [name, mode, detail] : [name, mode]
  })
  return JSON.stringify(rows)
}

/** Stores a folder's metadata tree. It also links the subfolders' metadata trees, so that git does not prune them. */
export function writeMetadata(objects: ObjectStore, listing: string, items: readonly FolderItem[]): string {
  const own = { name: 'listing', mode: FILE, hash: objects.put('blob', Buffer.from(listing)) }
  const subfolders = new Set(items.flatMap(({ metadata }) => metadata ?? []))
  return writeTree(objects, [own, ...[...subfolders].map((hash) => ({ name: hash, mode: FOLDER, hash }))])
}

export function readFolder(objects: ObjectStore, snapshot: Snapshot | undefined): Map<string, FolderItem> {
  if (!snapshot) return new Map()
  const hashes = new Map(snapshot.tree ? readTree(objects, snapshot.tree).map(({ name, hash }) => [name, hash]) : [])
  const listing = readTree(objects, snapshot.metadata).find(({ name }) => name === 'listing')
  const rows: ListingRow[] = JSON.parse(objects.read('blob', listing?.hash ?? '').toString())
  return new Map(
    rows.map(([name, mode, detail]) => [
      name,
      { name, mode, hash: hashes.get(name), ...(typeof detail === 'string' ? { metadata: detail } : { gap: detail }) },
    ]),
  )
}

/** The snapshot of a subfolder, or `undefined` if the item is not a stored folder. */
export function snapshotOfFolder(item: FolderItem | undefined): Snapshot | undefined {
  return item?.metadata ? { tree: item.hash, metadata: item.metadata } : undefined
}
