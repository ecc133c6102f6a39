import { diffArrays } from 'diff'
import type { ConflictHunk } from '../../messages/index.ts'
// biome-ignore lint/style/noRestrictedImports: the entry file would load every tool, and zod, into the worker
import { readableText } from '../../tools/diff.ts'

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

/** Hunks of both sides that overlap, and the lines of the base that they span. */
interface Region {
  start: number
  end: number
  ours: Hunk[]
  theirs: Hunk[]
}

/**
 * A three-way merge of text, or `undefined` if any side is binary. Changes to different lines merge, adjacent ones too.
 * Where both sides change the same line or insert at the same place, `theirs` wins, and `hunks` says what it replaced.
 */
export function mergeText(
  base: Buffer,
  ours: Buffer,
  theirs: Buffer,
): { bytes: Buffer; hunks: ConflictHunk[] } | undefined {
  if ([base, ours, theirs].some(isBinary)) return undefined
  const lines = linesOf(base)
  const hunks: ConflictHunk[] = []
  let merged = ''
  let done = 0
  // How many lines further down a line of the base is in `ours`.
  let shift = 0
  for (const region of regionsOf(hunksOf(lines, linesOf(ours)), hunksOf(lines, linesOf(theirs)))) {
    const [current, replacement] = [textOf(lines, region, region.ours), textOf(lines, region, region.theirs)]
    if (region.ours.length > 0 && region.theirs.length > 0 && current !== replacement) {
      hunks.push({ line: region.start + shift + 1, current: decoded(current), replacement: decoded(replacement) })
    }
    merged += lines.slice(done, region.start).join('') + (region.theirs.length > 0 ? replacement : current)
    done = region.end
    shift += lineCount(current) - (region.end - region.start)
  }
  return { bytes: Buffer.from(merged + lines.slice(done).join(''), 'latin1'), hunks }
}

/** The lines that differ between two texts. A binary file has none. */
export function changedLines(current: Buffer, replacement: Buffer): ConflictHunk[] {
  if ([current, replacement].some(isBinary)) return []
  const lines = linesOf(current)
  return hunksOf(lines, linesOf(replacement)).map(({ start, end, text }) => ({
    line: start + 1,
    current: decoded(lines.slice(start, end).join('')),
    replacement: decoded(text),
  }))
}

function regionsOf(ours: Hunk[], theirs: Hunk[]): Region[] {
  const sided = [...ours.map((hunk) => ['ours', hunk] as const), ...theirs.map((hunk) => ['theirs', hunk] as const)]
  const regions: Region[] = []
  let previous: Hunk | undefined
  for (const [side, hunk] of sided.sort(([, a], [, b]) => a.start - b.start || a.end - b.end)) {
    const last = regions.at(-1)
    const overlaps =
      last && (hunk.start < last.end || (hunk.start === last.end && previous && cannotFollow(previous, hunk)))
    const region = overlaps ? last : { start: hunk.start, end: hunk.end, ours: [], theirs: [] }
    if (!overlaps) regions.push(region)
    region.end = Math.max(region.end, hunk.end)
    region[side].push(hunk)
    previous = hunk
  }
  return regions
}

/** Two insertions at one place have no right order, and text after a last line that has no line ending would join it. */
function cannotFollow(first: Hunk, second: Hunk): boolean {
  const bothInsert = first.start === second.end
  return bothInsert || (first.text !== '' && !first.text.endsWith('\n'))
}

/** One side's text for a region. */
function textOf(lines: string[], { start, end }: Region, hunks: Hunk[]): string {
  let [text, done] = ['', start]
  for (const hunk of hunks) {
    text += lines.slice(done, hunk.start).join('') + hunk.text
    done = hunk.end
  }
  return text + lines.slice(done, end).join('')
}

function lineCount(text: string): number {
  return text.split('\n').length - 1
}

function decoded(latin1: string): string {
  return readableText(Buffer.from(latin1, 'latin1'))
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
