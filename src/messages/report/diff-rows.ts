// How a diff is laid out. The terminal and the page both show these rows.
import type { ConflictHunk } from './undo.ts'

export interface DiffRow {
  kind: 'added' | 'removed' | 'context' | 'note'
  /** Without its line ending. */
  text: string
  /** Its line numbers, from 1. */
  before?: number
  after?: number
  /** Present on changed lines that do not all end alike. Show it, since it may be all that has changed. */
  ending?: 'CRLF' | 'LF'
}

const GAP: DiffRow = { kind: 'note', text: '⋯' }

/** The rows of a unified diff, with line numbers. It may be cut short, or be several diffs on end. */
export function diffRows(patch: string): DiffRow[] {
  const rows: DiffRow[] = []
  let [before, after, left] = [0, 0, 0]
  let isFirstHunk = true
  for (const line of patch.split('\n')) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line)
    const text = line.slice(1)
    if (hunk) {
      if (!isFirstHunk) rows.push(GAP)
      isFirstHunk = false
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
  return withEndings(rows)
}

/** The rows of a file's conflicts: the lines that are there now, and what overwriting puts in their place. */
export function hunkRows(hunks: readonly ConflictHunk[]): DiffRow[] {
  const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'))
  const lastLineNote = (text: string): DiffRow[] => (/[^\n]$/.test(text) ? [NO_NEWLINE] : [])
  return withEndings(
    hunks.flatMap(({ line, current, replacement }, index): DiffRow[] => [
      ...(index > 0 ? [GAP] : []),
      ...linesOf(current).map((text, at): DiffRow => ({ kind: 'removed', text, before: line + at })),
      ...lastLineNote(current),
      ...linesOf(replacement).map((text): DiffRow => ({ kind: 'added', text })),
      ...lastLineNote(replacement),
    ]),
  )
}

const NO_NEWLINE: DiffRow = { kind: 'note', text: 'No newline at end of file' }

/** Takes the carriage return off each line, and names the endings of the changed lines if those differ. */
function withEndings(rows: DiffRow[]): DiffRow[] {
  const hasEnding = (at: number): boolean => rows[at + 1]?.kind !== 'note' || rows[at + 1]?.text !== NO_NEWLINE.text
  const endings = rows.map(({ kind, text }, at): DiffRow['ending'] => {
    if ((kind !== 'added' && kind !== 'removed') || !hasEnding(at)) return undefined
    return text.endsWith('\r') ? 'CRLF' : 'LF'
  })
  const areMixed = endings.includes('CRLF') && endings.includes('LF')
  return rows.map((row, at) => ({
    ...row,
    text: hasEnding(at) ? row.text.replace(/\r$/, '') : row.text,
    ...(areMixed && endings[at] && { ending: endings[at] }),
  }))
}
