import type { IndexEntry } from '../formats/index-file.ts'
import { hashBytesOf, type ObjectFormat } from '../formats/refs.ts'
import type { Blobs } from './blobs.ts'
import type { StoredIndex } from './state.ts'

const AVERAGE_ENTRIES_PER_CHUNK = 256

/** Where a chunk ends depends only on an entry's path, so staging one file stores one new chunk. */
export function storeIndex(blobs: Blobs, entries: readonly IndexEntry[]): StoredIndex {
  const chunks: string[] = []
  let text = ''
  for (const entry of entries) {
    text += meaningOf(entry)
    if (!endsChunk(entry.path) && entry !== entries.at(-1)) continue
    chunks.push(blobs.put(Buffer.from(text, 'latin1')))
    text = ''
  }
  return { chunks }
}

/** A damaged index has no entries. */
export function loadIndex(blobs: Blobs, index: StoredIndex, format: ObjectFormat): IndexEntry[] {
  if (index.isDamaged) return []
  const pattern = new RegExp(`(\\d+) (\\d+) (.{${hashBytesOf(format)}})([^\\0]*)\\0`, 'gs')
  return index.chunks.flatMap((chunk) =>
    [...blobs.get(chunk).toString('latin1').matchAll(pattern)].map(([, mode, flags, id = '', path = '']) => ({
      path,
      mode: Number(mode),
      id,
      flags: Number(flags),
    })),
  )
}

/** Everything about an entry but its cached `lstat`. */
export function meaningOf({ mode, flags, id, path }: IndexEntry): string {
  return `${mode} ${flags} ${id}${path}\0`
}

function endsChunk(path: string): boolean {
  // FNV-1a.
  let hash = 0x811c9dc5
  for (let at = 0; at < path.length; at++) hash = Math.imul(hash ^ path.charCodeAt(at), 0x01000193)
  return (hash >>> 8) % AVERAGE_ENTRIES_PER_CHUNK === 0
}
