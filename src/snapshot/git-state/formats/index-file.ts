// Reads and writes git's index. Starting `git ls-files` would take longer than a whole capture may, and would read
// the repository's config. See gitformat-index(5).
import { createHash } from 'node:crypto'
import { readBitmap } from './ewah.ts'
import { hashBytesOf, type ObjectFormat } from './refs.ts'

/** Strings hold one byte in each character, so they sort as git sorts them, and any file name survives. */
export interface IndexEntry {
  path: string
  mode: number
  /** The object id, as bytes. */
  id: string
  /** The stage and assume-unchanged in the low half. Intent-to-add and skip-worktree in the high half. */
  flags: number
  /** The entry's first 40 bytes, where git caches the file's `lstat`. They have no meaning. */
  stat?: string | undefined
}

export const SKIP_WORKTREE = 0x4000_0000
export const SUBMODULE_MODE = 0o160000
/** In a sparse index, one entry with this mode stands for a whole folder. */
export const SPARSE_FOLDER_MODE = 0o040000
const [EXTENDED, STAGE, ASSUME_UNCHANGED, NAME_LENGTH] = [0x4000, 0x3000, 0x8000, 0xfff]

/** `readShared` gives the file `sharedindex.<id>`, which holds most entries of a split index. */
export function parseIndex(data: Buffer, format: ObjectFormat, readShared: (id: string) => Buffer): IndexEntry[] {
  const hashBytes = hashBytesOf(format)
  const { entries, end } = parseEntries(data, hashBytes)
  let link: Buffer | undefined
  for (let at = end; at < data.length - hashBytes; at += 8 + data.readUInt32BE(at + 4)) {
    const name = data.toString('latin1', at, at + 4)
    if (name === 'link') link = data.subarray(at + 8, at + 8 + data.readUInt32BE(at + 4))
    else if (name !== 'sdir' && !/^[A-Z]/.test(name)) throw new Error('the index has an unknown extension')
  }
  const sharedId = link?.toString('hex', 0, hashBytes) ?? ''
  if (!link || !/[^0]/.test(sharedId)) return entries
  return joinSplitIndex(parseEntries(readShared(sharedId), hashBytes).entries, entries, link.subarray(hashBytes))
}

/** Writes no optional extension. Git rebuilds its caches, and splits the index again if it is set to. */
export function formatIndex(entries: readonly IndexEntry[], format: ObjectFormat): Buffer {
  const hashBytes = hashBytesOf(format)
  const data = Buffer.alloc(entries.reduce((size, { path }) => size + path.length + hashBytes + 52, 20))
  data.write('DIRC')
  data.writeUInt32BE(entries.some(({ flags }) => flags >>> 16) ? 3 : 2, 4)
  data.writeUInt32BE(entries.length, 8)
  let at = 12
  for (const { path, mode, id, flags, stat } of entries) {
    const extended = flags >>> 16
    if (stat) data.write(stat, at, 'latin1')
    data.writeUInt32BE(mode, at + 24)
    data.write(id, at + 40, 'latin1')
    const low = (flags & 0xffff) | (extended ? EXTENDED : 0) | Math.min(path.length, NAME_LENGTH)
    let pathAt = data.writeUInt16BE(low, at + 40 + hashBytes)
    if (extended) pathAt = data.writeUInt16BE(extended, pathAt)
    data.write(path, pathAt, 'latin1')
    at += (pathAt - at + path.length + 8) & ~7
  }
  if (entries.some(({ mode }) => mode === SPARSE_FOLDER_MODE)) at += data.write('sdir', at) + 4
  const body = data.subarray(0, at)
  return Buffer.concat([body, createHash(format).update(body).digest()])
}

export function byPathAndStage(a: IndexEntry, b: IndexEntry): number {
  return a.path === b.path ? (a.flags & STAGE) - (b.flags & STAGE) : a.path < b.path ? -1 : 1
}

export function hexIdOf({ id }: IndexEntry): string {
  return Buffer.from(id, 'latin1').toString('hex')
}

function parseEntries(data: Buffer, hashBytes: number): { entries: IndexEntry[]; end: number } {
  const text = data.toString('latin1')
  const version = text.startsWith('DIRC') ? data.readUInt32BE(4) : 0
  if (version < 2 || version > 4) throw new Error('the index is damaged, or of an unknown version')
  const entries: IndexEntry[] = []
  let [at, path] = [12, '']
  for (let left = data.readUInt32BE(8); left > 0; left--) {
    const low = data.readUInt16BE(at + 40 + hashBytes)
    const high = low & EXTENDED ? data.readUInt16BE(at + 42 + hashBytes) : 0
    let pathAt = at + hashBytes + (low & EXTENDED ? 44 : 42)
    let prefix = ''
    if (version === 4) {
      // A path starts with the number of bytes to drop from the end of the path before it.
      let byte = data.readUInt8(pathAt++)
      let dropped = byte & 127
      while (byte & 128) {
        byte = data.readUInt8(pathAt++)
        dropped = ((dropped + 1) << 7) | (byte & 127)
      }
      prefix = path.slice(0, path.length - dropped)
    }
    const pathEnd = text.indexOf('\0', pathAt)
    if (pathEnd < 0) throw new Error('the index is cut short')
    path = prefix + text.slice(pathAt, pathEnd)
    entries.push({
      path,
      mode: data.readUInt32BE(at + 24),
      id: text.slice(at + 40, at + 40 + hashBytes),
      flags: (high << 16) | (low & (STAGE | ASSUME_UNCHANGED)),
      stat: text.slice(at, at + 40),
    })
    at = version === 4 ? pathEnd + 1 : at + ((pathEnd - at + 8) & ~7)
  }
  return { entries, end: at }
}

/** A split index starts with the entries that replace shared ones, which have no path. The rest are additions. */
function joinSplitIndex(shared: IndexEntry[], own: IndexEntry[], bitmaps: Buffer): IndexEntry[] {
  const deleted = bitmaps.length > 0 ? readBitmap(bitmaps, 0) : undefined
  const replaced = deleted ? readBitmap(bitmaps, deleted.end).positions : []
  replaced.forEach((position, at) => {
    const [old, fresh] = [shared[position], own[at]]
    if (!old || !fresh) throw new Error('the split index does not match its shared part')
    shared[position] = { ...fresh, path: old.path }
  })
  const gone = new Set(deleted?.positions)
  const all = [...shared.filter((_, position) => !gone.has(position)), ...own.slice(replaced.length)]
  all.sort(byPathAndStage)
  return all.filter((entry, at) => at === all.length - 1 || byPathAndStage(entry, all[at + 1] ?? entry) !== 0)
}
