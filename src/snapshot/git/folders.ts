import type { Uncovered } from '../../messages/index.ts'
import { FILE, FOLDER, isFolder } from './modes.ts'
import type { ObjectStore } from './objects.ts'
import { readTree, writeTree } from './trees.ts'

/** Marks a path whose content is not stored. `stamp` changes when the path does, so that the change can be reported. */
export interface CoverageGap {
  reason: Uncovered['reason']
  stamp: string
  /** Why it is left out, where `reason` does not say: a tool rebuilds it, it is large or secret, or it has no content. */
  skipped?: 'rebuilt' | 'over-budget' | 'credentials' | 'special' | undefined
}

/**
 * A folder at one moment, as the hashes of two trees. `tree` is its ordinary git tree, and is absent if it holds no
 * file. `metadata` holds the rest: full modes, empty folders, coverage gaps and ignored paths.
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
  /** Git ignores it, and so all that is in it. It is not part of its folder's tree. */
  ignored?: boolean | undefined
}

/** Only an ignored path that is stored has the last field: its hash, or `''` for a folder that holds no file. */
type ListingRow = [name: string, mode: number, metadataOrGap?: string | CoverageGap | null, ignoredHash?: string]

/** The JSON listing of a metadata tree. Editing a file does not change it, unless that file is ignored. */
export function listingOf(items: readonly FolderItem[]): string {
  const rows = items.map(({ name, mode, hash, metadata, gap, ignored }): ListingRow => {
    const detail = gap ?? metadata
    if (ignored && !gap) return [name, mode, detail ?? null, hash ?? '']
    return detail ? [name, mode, detail] : [name, mode]
  })
  return JSON.stringify(rows)
}

/** Stores a folder's metadata tree. It links every object that the listing names, so that none is pruned. */
export function writeMetadata(objects: ObjectStore, listing: string, items: readonly FolderItem[]): string {
  const own = { name: 'listing', mode: FILE, hash: objects.put('blob', Buffer.from(listing)) }
  const links = new Map<string, number>()
  for (const { mode, hash, metadata, ignored } of items) {
    if (metadata) links.set(metadata, FOLDER)
    if (ignored && hash) links.set(hash, isFolder({ mode }) ? FOLDER : FILE)
  }
  return writeTree(objects, [own, ...[...links].map(([hash, mode]) => ({ name: hash, mode, hash }))])
}

export function readFolder(objects: ObjectStore, snapshot: Snapshot | undefined): Map<string, FolderItem> {
  if (!snapshot) return new Map()
  const hashes = new Map(snapshot.tree ? readTree(objects, snapshot.tree).map(({ name, hash }) => [name, hash]) : [])
  const listing = readTree(objects, snapshot.metadata).find(({ name }) => name === 'listing')
  const rows: ListingRow[] = JSON.parse(objects.read('blob', listing?.hash ?? '').toString())
  return new Map(
    rows.map(([name, mode, detail, ignoredHash]): [string, FolderItem] => {
      const [ignored, hash] = [ignoredHash !== undefined, ignoredHash || hashes.get(name)]
      return [
        name,
        {
          name,
          mode,
          hash,
          ignored,
          ...(typeof detail === 'string' ? { metadata: detail } : { gap: detail ?? undefined }),
        },
      ]
    }),
  )
}

/** The snapshot of a subfolder, or `undefined` if the item is not a stored folder. */
export function snapshotOfFolder(item: FolderItem | undefined): Snapshot | undefined {
  return item?.metadata ? { tree: item.hash, metadata: item.metadata } : undefined
}
