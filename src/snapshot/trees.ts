import type { Uncovered } from '../messages/index.ts'
import type { Objects } from './objects.ts'

export const [FOLDER, FILE, LINK] = [0o040000, 0o100000, 0o120000]

export function typeOf(mode: number): number {
  return mode & 0o170000
}

export function isFolder(entry: { mode: number } | undefined): boolean {
  return entry !== undefined && typeOf(entry.mode) === FOLDER
}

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

export interface TreeEntry {
  name: string
  mode: number
  hash: string
}

type Row = [name: string, mode: number, more?: string | Gap]

export function writeTree(objects: Objects, entries: readonly TreeEntry[]): string {
  const sorted = entries.map(({ name, mode, hash }) => {
    // As bytes, which is how git sorts.
    const raw = Buffer.byteLength(name) === name.length ? name : Buffer.from(name).toString('latin1')
    return { head: `${gitMode(mode)} ${raw}\0`, key: typeOf(mode) === FOLDER ? `${raw}/` : raw, hash }
  })
  sorted.sort((a, b) => (a.key < b.key ? -1 : 1))
  const data = Buffer.allocUnsafe(sorted.reduce((size, { head }) => size + head.length + 20, 0))
  let at = 0
  for (const { head, hash } of sorted) {
    at += data.write(head, at, 'latin1')
    at += data.write(hash, at, 'hex')
  }
  return objects.put('tree', data)
}

export function readTree(objects: Objects, hash: string): TreeEntry[] {
  const data = objects.read('tree', hash)
  const entries: TreeEntry[] = []
  for (let at = 0; at < data.length; ) {
    const [space, end] = [data.indexOf(32, at), data.indexOf(0, at)]
    const mode = Number.parseInt(data.toString('latin1', at, space), 8)
    entries.push({ mode, name: data.toString('utf8', space + 1, end), hash: data.toString('hex', end + 1, end + 21) })
    at = end + 21
  }
  return entries
}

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

function gitMode(mode: number): string {
  if (typeOf(mode) === FILE) return mode & 0o100 ? '100755' : '100644'
  return typeOf(mode) === LINK ? '120000' : '40000'
}
