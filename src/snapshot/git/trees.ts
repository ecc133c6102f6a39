import { FILE, FOLDER, LINK, typeOf } from './modes.ts'
import type { ObjectStore } from './objects.ts'

export interface TreeEntry {
  name: string
  mode: number
  hash: string
}

export function writeTree(objects: ObjectStore, entries: readonly TreeEntry[]): string {
  const sorted = entries.map(({ name, mode, hash }) => {
    // Git sorts names by their UTF-8 bytes. Latin-1 gives one character for each byte, so strings sort the same way.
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

export function readTree(objects: ObjectStore, hash: string): TreeEntry[] {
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

function gitMode(mode: number): string {
  if (typeOf(mode) === FILE) return mode & 0o100 ? '100755' : '100644'
  return typeOf(mode) === LINK ? '120000' : '40000'
}
