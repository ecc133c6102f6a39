import type { Uncovered } from '../../messages/index.ts'
import { FILE, FOLDER } from './modes.ts'
import type { Objects } from './objects.ts'
import { readTree, writeTree } from './trees.ts'

/** Why a path's content is not stored, and a stamp that changes when it does. */
export interface Gap {
  reason: Uncovered['reason']
  stamp: string
}

/** A folder at one moment. `tree` is its git tree, and `shape` holds all that git trees leave out. */
export interface Snapshot {
  tree?: string | undefined
  shape: string
}

/** A name in a folder. A file or link has a `hash`; a folder a `shape`, and a `hash` unless it holds no file. */
export interface Item {
  name: string
  mode: number
  hash?: string | undefined
  shape?: string | undefined
  gap?: Gap | undefined
}

type Row = [name: string, mode: number, more?: string | Gap]

/** It names no content, so an edit leaves it as it is. */
export function listingOf(items: readonly Item[]): string {
  const rows = items.map(({ name, mode, shape, gap }): Row => {
    const more = gap ?? shape
    return more ? [name, mode, more] : [name, mode]
  })
  return JSON.stringify(rows)
}

/** Subfolders' shapes are linked beside the listing, for git to keep them. */
export function writeShape(objects: Objects, listing: string, items: readonly Item[]): string {
  const own = { name: 'listing', mode: FILE, hash: objects.put('blob', Buffer.from(listing)) }
  const shapes = new Set(items.flatMap(({ shape }) => shape ?? []))
  return writeTree(objects, [own, ...[...shapes].map((hash) => ({ name: hash, mode: FOLDER, hash }))])
}

export function readFolder(objects: Objects, snapshot: Snapshot | undefined): Map<string, Item> {
  if (!snapshot) return new Map()
  const hashes = new Map(snapshot.tree ? readTree(objects, snapshot.tree).map(({ name, hash }) => [name, hash]) : [])
  const listing = readTree(objects, snapshot.shape).find(({ name }) => name === 'listing')
  const rows: Row[] = JSON.parse(objects.read('blob', listing?.hash ?? '').toString())
  return new Map(
    rows.map(([name, mode, more]) => [
      name,
      { name, mode, hash: hashes.get(name), ...(typeof more === 'string' ? { shape: more } : { gap: more }) },
    ]),
  )
}

export function inside(item: Item | undefined): Snapshot | undefined {
  return item?.shape ? { tree: item.hash, shape: item.shape } : undefined
}
