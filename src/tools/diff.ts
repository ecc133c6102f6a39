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
