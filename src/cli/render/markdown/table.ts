import type { Tokens } from 'marked'
import { widthOf } from '../../terminal/layout.ts'
import { plainText, type Span, span, splitLines, wrapSpans } from '../code/spans.ts'
import { inlineSpans } from './inline.ts'
import { parse } from './parse.ts'

/** If columns would have to be narrower than this, each row is shown as a list. */
const MIN_COLUMN_WIDTH = 8
const BAR = /(?<!\\)\|/

type Cell = Span[]

/** A table that fits in `columns`. Its widest columns give way first, and their cells wrap. */
export function tableRows(table: Tokens.Table, columns: number): Span[][] {
  const { header, rows, align } = withAllText(table)
  const head = header.map(({ tokens }) => inlineSpans(tokens, ['bold']))
  const body = rows.map((row) => row.map(({ tokens }) => inlineSpans(tokens)))
  const wanted = head.map((_, at) => Math.max(1, ...[head, ...body].map((row) => cellWidth(row[at] ?? []))))
  const widths = fitted(wanted, columns - 3 * head.length - 1)
  if (!widths) return listed(head, body, columns)

  const border = (left: string, middle: string, right: string): Span[] => [
    span(left + widths.map((width) => '─'.repeat(width + 2)).join(middle) + right, 'dim'),
  ]
  const drawn = [head, ...body].map((row) => drawRow(row, widths, align))
  // Where cells wrap, only a line shows where the next row begins.
  const isRuled = drawn.slice(1).some((lines) => lines.length > 1)
  return [
    border('┌', '┬', '┐'),
    ...drawn.flatMap((lines, at) => (at === 1 || (at > 1 && isRuled) ? [border('├', '┼', '┤'), ...lines] : lines)),
    border('└', '┴', '┘'),
  ]
}

/** Markdown drops the cells that a row has too many. They come from a bar that was meant as text, as in `a | b`. */
function withAllText(table: Tokens.Table): Tokens.Table {
  const cellsOf = (line: string): string[] =>
    line
      .trim()
      .replace(/^\||(?<!\\)\|$/g, '')
      .split(BAR)
  const { length } = table.header
  const lines = table.raw.split('\n').map((line) => {
    if (cellsOf(line).length <= length) return line
    const cells = cellsOf(line.replace(/`[^`]*`/g, (code) => code.split(BAR).join('\\|')))
    return `|${[...cells.slice(0, length - 1), cells.slice(length - 1).join('\\|')].join('|')}|`
  })
  const source = lines.join('\n')
  const [mended] = source === table.raw ? [] : parse(source)
  return mended?.type === 'table' ? mended : table
}

function cellWidth(cell: Cell): number {
  return Math.max(...splitLines(cell).map((line) => widthOf(plainText(line))))
}

/** Shares out `room`, the narrowest column first. Gives `undefined` if there is too little. */
function fitted(wanted: readonly number[], room: number): number[] | undefined {
  const widths = [...wanted]
  let left = room
  for (const [done, [at, width]] of [...wanted.entries()].sort((a, b) => a[1] - b[1]).entries()) {
    const given = Math.min(width, Math.floor(left / (wanted.length - done)))
    if (given < Math.min(width, MIN_COLUMN_WIDTH)) return undefined
    widths[at] = given
    left -= given
  }
  return widths
}

function drawRow(row: readonly Cell[], widths: readonly number[], align: Tokens.Table['align']): Span[][] {
  const cells = widths.map((width, at) => wrapSpans(row[at] ?? [], width))
  const bar = span('│', 'dim')
  return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) => [
    bar,
    ...widths.flatMap((width, at) => {
      const text = cells[at]?.[line] ?? []
      const spare = Math.max(width - widthOf(plainText(text)), 0)
      const before = align[at] === 'right' ? spare : align[at] === 'center' ? Math.floor(spare / 2) : 0
      return [span(' '.repeat(before + 1)), ...text, span(' '.repeat(spare - before + 1)), bar]
    }),
  ])
}

function listed(head: readonly Cell[], body: readonly Cell[][], columns: number): Span[][] {
  if (body.length === 0) return head.flatMap((title) => wrapSpans(title, columns))
  return body.flatMap((row, index) => [
    ...(index > 0 ? [[]] : []),
    ...head.flatMap((title, at) => wrapSpans([...title, span(': '), ...(row[at] ?? [])], columns)),
  ])
}
