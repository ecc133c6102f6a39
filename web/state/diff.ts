import type { ConflictHunk } from '../belay.ts'

export interface DiffRow {
  kind: 'added' | 'removed' | 'context' | 'note'
  text: string
  before?: number
  after?: number
}

/** The rows of a unified diff, with line numbers. It may be cut short, or be several diffs on end. */
export function diffRows(patch: string): DiffRow[] {
  const rows: DiffRow[] = []
  let [before, after, left] = [0, 0, 0]
  for (const line of patch.split('\n')) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line)
    const text = line.slice(1).replace(/\r$/, '')
    if (hunk) {
      if (rows.length > 0) rows.push({ kind: 'note', text: '⋯' })
      before = Number(hunk[1])
      after = Number(hunk[3])
      // Only the counts tell a removed "-- comment" from a file's header.
      left = Number(hunk[2] ?? 1) + Number(hunk[4] ?? 1)
    } else if (left > 0 && /^[-+ ]/.test(line)) {
      if (line[0] === '+') rows.push({ kind: 'added', text, after: after++ })
      else if (line[0] === '-') rows.push({ kind: 'removed', text, before: before++ })
      else rows.push({ kind: 'context', text, before: before++, after: after++ })
      left -= line[0] === ' ' ? 2 : 1
    } else if (line && !/^(--- |\+\+\+ |===|Index: )/.test(line)) {
      rows.push({ kind: 'note', text: line.replace(/^\\ /, '') })
    }
  }
  return rows
}

/** The rows of a file's conflicts: the lines that are there now, and what overwriting puts in their place. */
export function hunkRows(hunks: readonly ConflictHunk[]): DiffRow[] {
  const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/))
  return hunks.flatMap(({ line, current, replacement }, index): DiffRow[] => [
    ...(index > 0 ? [{ kind: 'note', text: '⋯' } as const] : []),
    ...linesOf(current).map((text, at): DiffRow => ({ kind: 'removed', text, before: line + at })),
    ...linesOf(replacement).map((text): DiffRow => ({ kind: 'added', text })),
  ])
}
