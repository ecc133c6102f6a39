// Decides how much of an unfinished block can be drawn for good. What is left is parsed again in each frame, and must
// fit on the screen, so it has to stay short.
import type { MarkedToken, Tokens } from 'marked'
import { UNSPACED_SCRIPTS } from '../code/spans.ts'
import { parse } from './parse.ts'

/** A paragraph is cut once it is longer than this. The cut is in its first half, so emphasis has the rest to close in. */
const PARAGRAPH = { length: 600, lines: 8 }
/** A table's widths depend on all of its rows. One that is longer than this goes on as a new table. */
const TABLE_LENGTH = 12_000
const PREVIEWED_TABLE_ROWS = 30
/** The row of dashes under a table's header, or a last line that may be such a header. */
const TABLE_SIGN = /\n(?=[^\n]*\|)[ |:-]+\n|(^|\n)\|[^\n]*\n?$/
const GAPS = new RegExp(`[ \\n]+|[${UNSPACED_SCRIPTS}]`, 'gu')

/** Stands before the rest of a paragraph, so that it cannot read as a heading or as code. It is never drawn. */
const CONTINUATION = '\x01'

export interface Settled {
  tokens: MarkedToken[]
  /** The last of `tokens` is a paragraph that goes on in `rest`. */
  isCut: boolean
  rest: string
}

/** `source` has no blank line. It ends with a newline if its last line is whole. */
export function settle(source: string): Settled {
  const all: Settled = { tokens: [], isCut: false, rest: source }
  if (source.length <= PARAGRAPH.length && source.split('\n').length <= PARAGRAPH.lines) return all
  // Parsing is put off while rows are added, or a table would be parsed once for each of them.
  if (source.length <= TABLE_LENGTH && TABLE_SIGN.test(source)) return all

  const tokens = parse(source).filter(({ type }) => type !== 'space')
  const last = tokens.pop()
  if (!last) return { ...all, rest: '' }
  const rest = source.slice(source.lastIndexOf(last.raw.trimEnd()))
  if (last.type === 'paragraph') {
    if (tokens.length > 0) return { tokens, isCut: false, rest }
    const at = cutPoint(last)
    return at > 1 ? { tokens: parse(rest.slice(0, at)), isCut: true, rest: CONTINUATION + rest.slice(at) } : all
  }
  const isWhole = source.endsWith('\n')
  if (last.type === 'table' && rest.length <= TABLE_LENGTH) return { tokens, isCut: false, rest }
  if (!isWhole && rest.length <= 2 * TABLE_LENGTH) return { tokens, isCut: false, rest }
  const header = last.type === 'table' && isWhole && last.rows.length > 0 ? `${rest.split('\n', 2).join('\n')}\n` : ''
  return { tokens: [...tokens, last], isCut: false, rest: header }
}

/** Only a table is left open for many lines, and a preview has room only for its end. */
export function withoutMiddleRows(source: string): string {
  const lines = source.split('\n')
  const head = lines.findIndex((line) => /^(?=.*\|)[ |:-]+$/.test(line)) + 1
  return lines.filter((_, at) => at < head || at >= lines.length - PREVIEWED_TABLE_ROWS).join('\n')
}

/** The last space outside all markup in the first half of a paragraph, or failing that, the first one after it. */
function cutPoint({ tokens, text, raw }: Tokens.Paragraph): number {
  const half = raw.length / 2
  let [offset, best] = [raw.indexOf(text), 0]
  for (const token of tokens) {
    const gaps = token.type === 'text' || token.type === 'br' ? token.raw.matchAll(GAPS) : []
    for (const { index } of gaps) {
      const at = offset + index
      if (at <= half || (best <= 1 && raw.length > 2 * PARAGRAPH.length)) best = at
    }
    offset += token.raw.length
  }
  if (raw.length - best <= 6 * PARAGRAPH.length) return best
  // Text without gaps, such as Base64, is cut anywhere but inside a character.
  return raw.slice(0, half).replace(/[\ud800-\udbff]$/, '').length
}
