// Draws the rows of a diff for a screen: numbered, highlighted, and folded to its width.
import { diffWordsWithSpace } from 'diff'
import type { DiffRow } from '../../../messages/index.ts'
import { revealed } from '../../../messages/index.ts'
import { expandTabs, screenColumns } from '../../terminal/layout.ts'
import { hasColour, style } from '../../terminal/style.ts'
import { shorten } from '../words.ts'
import { LineHighlighter } from './highlight.ts'
import { languageOfFile } from './languages.ts'
import { foldSpans, paint, type Span, sliceSpans, span } from './spans.ts'

const SIGNS = { added: '+', removed: '-', context: ' ', note: ' ' } as const
const COLOURS = { added: 'green', removed: 'red', context: 'dim', note: 'dim' } as const
const MIN_COLUMNS = 10
/** A busy event loop delays a stop, so a file's rows after these are only red and green. */
const MAX_HIGHLIGHTED_ROWS = 500
/** Two lines that differ in more words than this are not compared word by word. */
const MAX_WORD_EDITS = 12

export interface DiffLayout {
  /** The file's name says how to highlight it. */
  path: string
  /** What is drawn before each row. */
  indent?: string
  /** Longer lines are cut. */
  maxLength?: number
}

/** A removed line has its number in the old file, and any other its number in the new one. */
export function drawDiff(rows: readonly DiffRow[], { path, indent = '', maxLength = Infinity }: DiffLayout): string[] {
  const numberOf = ({ before, after }: DiffRow): string => String(after ?? before ?? '')
  const digits = rows.reduce((most, row) => Math.max(most, numberOf(row).length), 0)
  const gutter = (label: string): string => (digits > 0 ? `${label.padStart(digits)} ` : '')
  const columns = Math.max(screenColumns() - indent.length - gutter('').length - 1, MIN_COLUMNS)
  const textOf = ({ text }: DiffRow): string => expandTabs(revealed(shorten(text, maxLength)))

  const counterparts = counterpartsIn(hasColour() ? rows.slice(0, MAX_HIGHLIGHTED_ROWS) : [])
  let highlighter: LineHighlighter | undefined
  return rows.flatMap((row, at) => {
    const { kind, ending } = row
    const text = textOf(row)
    let spans = [span(text)]
    // A comment that is open at the end of one hunk says nothing about the next.
    if (kind === 'note') highlighter = undefined
    // What is removed stays all red, so that it cannot be taken for code that is still there.
    else if (kind !== 'removed' && at < MAX_HIGHLIGHTED_ROWS) {
      highlighter ??= new LineHighlighter(languageOfFile(path))
      spans = highlighter.next(text)
    }
    spans = spans.map((each) => span(each.text, COLOURS[kind], ...each.styles))
    const other = counterparts.get(row)
    if (other) spans = withChangedWords(spans, text, textOf(other))
    if (ending) spans.push(span(` [${ending}]`, 'dim'))
    return foldSpans(spans, columns).map(
      (part, index) =>
        indent + style(COLOURS[kind], gutter(index === 0 ? numberOf(row) : '') + SIGNS[kind]) + paint(part),
    )
  })
}

/** Pairs the lines of each run of removed lines with those of the run that replaces it, if the two are equally long. */
function counterpartsIn(rows: readonly DiffRow[]): Map<DiffRow, DiffRow> {
  const pairs = new Map<DiffRow, DiffRow>()
  const signs = rows.map(({ kind }) => SIGNS[kind]).join('')
  for (const { 1: removed = '', 2: added = '', index } of signs.matchAll(/(-+)(\+*)/g)) {
    for (let at = index; removed.length === added.length && at < index + removed.length; at++) {
      const [before, after] = [rows[at], rows[at + removed.length]] as [DiffRow, DiffRow]
      pairs.set(before, after).set(after, before)
    }
  }
  return pairs
}

/** Marks the words of `text` that `other` lacks, unless most of the line has changed. */
function withChangedWords(spans: Span[], text: string, other: string): Span[] {
  const parts = diffWordsWithSpace(other, text, { maxEditLength: MAX_WORD_EDITS })?.filter(({ removed }) => !removed)
  const kept = parts?.reduce((sum, { added, value }) => sum + (added ? 0 : value.trim().length), 0) ?? 0
  if (!parts || kept < Math.max(text.trim().length, other.trim().length) / 2) return spans
  let offset = 0
  return parts.flatMap(({ added, value }) => {
    const part = sliceSpans(spans, offset, offset + value.length)
    offset += value.length
    return added ? part.map(({ text, styles }) => span(text, ...styles.slice(0, 1), 'inverse')) : part
  })
}
