import type { DiffLimits, DiffSummary, Entry, FileDiff, PathChange } from '../../messages/index.ts'
import { DiffList, withoutPatch } from '../../messages/index.ts'
// biome-ignore lint/style/noRestrictedImports: the entry file would load every tool, and zod, into the worker
import { unifiedDiff, unifiedDiffOfBytes } from '../../tools/diff.ts'
import { isFolder } from '../git/modes.ts'
import type { ObjectStore } from '../git/objects.ts'
import { isSameState } from '../scan/path-state.ts'
import { mergeEntries } from './merge.ts'
import { isBinary } from './merge-text.ts'

/** A file's states before and after one or more consecutive changes. */
type Span = Pick<PathChange, 'before' | 'after'>

/** A diff of larger files is of no use to a reader. */
const MAX_TEXT_BYTES = 4 * 2 ** 20
/** A larger file is not even read to see whether it is binary. */
const MAX_READ_BYTES = 16 * 2 ** 20

type Patches = readonly (readonly PathChange[])[]

/** What a span adds to a file's diff. Without `text`, only its size is known. */
interface Piece {
  text?: string
  length: number
  additions: number
  deletions: number
}

/** The net effect of patches on each file, oldest patch first. */
export function diffChanges(objects: ObjectStore, patches: Patches): FileDiff[] {
  return diffWithin(objects, patches, {}).diffs
}

/** It holds one file's content at a time, and makes no text for a new or deleted file that does not fit. */
export function diffWithin(objects: ObjectStore, patches: Patches, limits: DiffLimits): DiffSummary {
  const files = new Map<string, Span[]>()
  const privateFiles = new Set<string>()
  for (const change of patches.flat()) {
    if (change.private) privateFiles.add(change.path)
    const next = { before: fileOf(change.before), after: fileOf(change.after) }
    if (!next.before && !next.after) continue
    const spans = files.get(change.path) ?? []
    const last = spans.pop()
    files.set(change.path, spans.concat(last ? joinSpans(objects, last, next) : [next]))
  }
  const list = new DiffList(limits)
  for (const file of [...files.keys()].sort()) {
    const spans = (files.get(file) ?? []).filter(({ before, after }) => !isSameState(before, after))
    const [before, after] = [spans[0]?.before, spans.at(-1)?.after]
    if (!before && !after) continue
    const status = before ? (after ? 'modified' : 'deleted') : 'added'
    if (privateFiles.has(file)) {
      const patch = sizesOf(objects, file, { before, after })
      list.add({ file, patch, additions: 0, deletions: 0, status, private: true })
      continue
    }
    const pieces = spans.map((span) => pieceOf(objects, file, span, list))
    const sum = (key: 'length' | 'additions' | 'deletions'): number => pieces.reduce((n, piece) => n + piece[key], 0)
    const patch = pieces.map(({ text }) => text).join('')
    const diff: FileDiff = { file, patch, additions: sum('additions'), deletions: sum('deletions'), status }
    list.add(pieces.every(({ text }) => text !== undefined) ? diff : withoutPatch(diff, sum('length')))
  }
  return list.summary
}

/**
 * Joins two spans of a file into one. An edit that someone else made between them is merged into both sides, so that
 * the diff does not show it. If that merge conflicts, the spans stay separate.
 */
function joinSpans(objects: ObjectStore, first: Span, second: Span): Span[] {
  if (isSameState(first.before, first.after)) return [second]
  if (isSameState(first.after, second.before)) return [{ before: first.before, after: second.after }]
  const before = mergeEntries(objects, first.after, second.before, first.before)
  if (before) return [{ before, after: second.after }]
  const after = mergeEntries(objects, second.before, first.after, second.after)
  return after ? [{ before: first.before, after }] : [first, second]
}

/** What stands for the diff of a private file. One that was added or deleted has only one size. */
function sizesOf(objects: ObjectStore, file: string, { before, after }: Span): string {
  const header = unifiedDiff(before ? `a/${file}` : '/dev/null', after ? `b/${file}` : '/dev/null', '', '')
  const [first, second] = [before, after].flatMap((entry) => (entry ? sizeOf(objects, entry) : []))
  const bytes = `${first} ${first === 1 ? 'byte' : 'bytes'}`
  const sizes = second === undefined ? bytes : `${bytes} before, ${second} after`
  return `${modeLines({ before, after })}${header}Private file (${sizes})\n`
}

function sizeOf(objects: ObjectStore, entry: Span['before']): number {
  return entry?.hash ? objects.sizeOf(entry.hash) : 0
}

function pieceOf(objects: ObjectStore, file: string, { before, after }: Span, list: DiffList): Piece {
  const [from, to] = [before ? `a/${file}` : '/dev/null', after ? `b/${file}` : '/dev/null']
  const modes = modeLines({ before, after })
  const header = (): string => modes + unifiedDiff(from, to, '', '')
  if (before && after && before.hash === after.hash) return counted(header())
  const size = Math.max(sizeOf(objects, before), sizeOf(objects, after))
  if (size > MAX_READ_BYTES) return counted(`${header()}Large files differ\n`)
  const read = (entry: Entry | undefined): Buffer => (entry?.hash ? objects.read('blob', entry.hash) : Buffer.alloc(0))
  const [old, fresh] = [read(before), read(after)]
  if (isBinary(old) || isBinary(fresh)) return counted(`${header()}Binary files differ\n`)
  if (size > MAX_TEXT_BYTES) return counted(`${header()}Large files differ\n`)
  // A character takes at most three bytes, so the text of the diff is no shorter than this.
  if (size > 0 && (old.length === 0 || fresh.length === 0) && !list.fits(size / 3)) {
    const [additions, deletions] = [linesIn(fresh), linesIn(old)]
    return { length: size + additions + deletions, additions, deletions }
  }
  return counted(modes + unifiedDiffOfBytes(from, to, old, fresh))
}

function modeLines({ before, after }: Span): string {
  if (!before || !after || before.mode === after.mode) return ''
  return `old mode ${before.mode.toString(8)}\nnew mode ${after.mode.toString(8)}\n`
}

function counted(text: string): Piece {
  const piece = { text, length: text.length, additions: 0, deletions: 0 }
  for (let at = text.indexOf('\n@@ '); at >= 0; at = text.indexOf('\n', at + 1)) {
    if (text[at + 1] === '+') piece.additions++
    else if (text[at + 1] === '-') piece.deletions++
  }
  return piece
}

function linesIn(bytes: Buffer): number {
  let lines = 0
  for (let at = 0; at < bytes.length; at = bytes.indexOf(10, at) + 1 || bytes.length) lines++
  return lines
}

function fileOf(entry: Entry | undefined): Entry | undefined {
  return isFolder(entry) ? undefined : entry
}
