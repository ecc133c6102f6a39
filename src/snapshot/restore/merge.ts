import { diffArrays } from 'diff'
import type { Entry } from '../../messages/index.ts'
import { FILE, typeOf } from '../git/modes.ts'
import type { ObjectStore } from '../git/objects.ts'

/** Diffing takes quadratic time. Past this many edits, the whole changed stretch counts as one. */
const MAX_EDIT_LENGTH = 4_000

/** `text` replaces the base's lines from `start` up to, but not including, `end`. */
interface Hunk {
  start: number
  end: number
  text: string
}

export function isBinary(bytes: Buffer): boolean {
  return bytes.includes(0)
}

/** A three-way merge of a path's states, or `undefined` on a conflict. Mode and content are merged separately. */
export function mergeEntries(objects: ObjectStore, base?: Entry, ours?: Entry, theirs?: Entry): Entry | undefined {
  if (!base || !ours || !theirs) return undefined
  const type = typeOf(base.mode)
  if (typeOf(ours.mode) !== type || typeOf(theirs.mode) !== type) return undefined
  const mode = mergeValue(base.mode, ours.mode, theirs.mode)
  if (mode === undefined) return undefined
  if (!base.hash || !ours.hash || !theirs.hash) return { mode }
  const hash = mergeValue(base.hash, ours.hash, theirs.hash)
  if (hash) return { mode, hash }
  if (type !== FILE) return undefined
  const read = (blob: string): Buffer => objects.read('blob', blob)
  const merged = mergeBytes(read(base.hash), read(ours.hash), read(theirs.hash))
  return merged && { mode, hash: objects.put('blob', merged) }
}

function mergeValue<T>(base: T, ours: T, theirs: T): T | undefined {
  if (ours === base) return theirs
  return theirs === base || theirs === ours ? ours : undefined
}

/** A three-way merge of text. Changes to the same or adjacent lines conflict, unless they are identical. */
export function mergeBytes(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  if ([base, ours, theirs].some(isBinary)) return undefined
  const lines = linesOf(base)
  const hunks = [...hunksOf(lines, linesOf(ours)), ...hunksOf(lines, linesOf(theirs))].sort((a, b) => a.start - b.start)
  let merged = ''
  let last: Hunk | undefined
  for (const hunk of hunks) {
    if (last && hunk.start <= last.end) {
      if (hunk.start === last.start && hunk.end === last.end && hunk.text === last.text) continue
      return undefined
    }
    merged += lines.slice(last?.end ?? 0, hunk.start).join('') + hunk.text
    last = hunk
  }
  return Buffer.from(merged + lines.slice(last?.end ?? 0).join(''), 'latin1')
}

/** Decodes as Latin-1, which maps each byte to one character, so that any encoding and line ending is preserved. */
function linesOf(bytes: Buffer): string[] {
  return bytes.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? []
}

function hunksOf(base: string[], side: string[]): Hunk[] {
  const shorter = Math.min(base.length, side.length)
  let [head, tail] = [0, 0]
  while (head < shorter && base[head] === side[head]) head++
  while (head + tail < shorter && base.at(-tail - 1) === side.at(-tail - 1)) tail++
  const [old, fresh] = [base.slice(head, base.length - tail), side.slice(head, side.length - tail)]
  const parts = diffArrays(old, fresh, { maxEditLength: MAX_EDIT_LENGTH })
  if (!parts) return [{ start: head, end: head + old.length, text: fresh.join('') }]
  const hunks: Hunk[] = []
  let at = head
  for (const { added, removed, value } of parts) {
    const start = at
    if (!added) at += value.length
    if (!added && !removed) continue
    const text = added ? value.join('') : ''
    const last = hunks.at(-1)
    if (last?.end === start) Object.assign(last, { end: at, text: last.text + text })
    else hunks.push({ start, end: at, text })
  }
  return hunks
}
