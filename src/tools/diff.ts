import { isUtf8 } from 'node:buffer'
import { FILE_HEADERS_ONLY, formatPatch, type StructuredPatchHunk, structuredPatch } from 'diff'

const CONTEXT = 3

/** Diffing takes quadratic time and would hold up a stop. Past these, the patch replaces the whole changed stretch. */
const MAX_EDIT_LENGTH = 1_000
const MAX_LINES = 50_000

/** Only the stretch from the first changed line to the last is compared, so a small edit to a large file is quick. */
export function unifiedDiff(oldFileName: string, newFileName: string, before: string, after: string): string {
  const [old, fresh] = [linesOf(before), linesOf(after)]
  const shorter = Math.min(old.length, fresh.length)
  let [head, tail] = [0, 0]
  while (head < shorter && old[head] === fresh[head]) head++
  while (head + tail < shorter && old.at(-tail - 1) === fresh.at(-tail - 1)) tail++
  const skipped = Math.max(head - CONTEXT, 0)
  const stretch = (lines: string[]): string[] => lines.slice(skipped, lines.length - tail + CONTEXT)
  const hunks = hunksOf(stretch(old), stretch(fresh)).map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + skipped,
    newStart: hunk.newStart + skipped,
  }))
  return formatPatch({ oldFileName, newFileName, oldHeader: undefined, newHeader: undefined, hunks }, FILE_HEADERS_ONLY)
}

/** The same for bytes. One that is not part of UTF-8 is written as in `\xE9`, so that a change to it shows. */
export function unifiedDiffOfBytes(oldFileName: string, newFileName: string, before: Buffer, after: Buffer): string {
  return spellStrayBytes(unifiedDiff(oldFileName, newFileName, decodeExactly(before), decodeExactly(after)))
}

/** Bytes as text for a reader, with the same spelling of those that are not part of UTF-8. */
export function readableText(bytes: Buffer): string {
  return spellStrayBytes(decodeExactly(bytes))
}

/** No UTF-8 decodes to half of a surrogate pair, so such a half can stand for a stray byte. */
const STRAY_BYTE_BASE = 0xdc00

function decodeExactly(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString()
  const sequences = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g
  return bytes.toString('latin1').replace(sequences, (found) => {
    const sequence = Buffer.from(found, 'latin1')
    if (isUtf8(sequence)) return sequence.toString()
    return String.fromCharCode(...Array.from(sequence, (byte) => STRAY_BYTE_BASE + byte))
  })
}

function spellStrayBytes(text: string): string {
  const spelled = (half: string): string => `\\x${(half.charCodeAt(0) - STRAY_BYTE_BASE).toString(16).toUpperCase()}`
  return text.replace(/[\udc80-\udcff]/gu, spelled)
}

/** Splits text into lines that keep their endings. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? []
}

function hunksOf(old: string[], fresh: string[]): StructuredPatchHunk[] {
  if (old.length + fresh.length <= MAX_LINES) {
    const options = { context: CONTEXT, maxEditLength: MAX_EDIT_LENGTH }
    const minimal = structuredPatch('', '', old.join(''), fresh.join(''), undefined, undefined, options)
    if (minimal) return minimal.hunks
  }
  const marked = (mark: string, lines: string[]): string[] =>
    lines.map((line) => mark + (line.endsWith('\n') ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`))
  const lines = marked('-', old).concat(marked('+', fresh))
  return [{ oldStart: 1, oldLines: old.length, newStart: 1, newLines: fresh.length, lines }]
}
