// Text in several styles. It is broken into rows before it is painted, so that no style runs on into a margin or a border.
import { widthOf } from '../../terminal/layout.ts'
import { type Style, style } from '../../terminal/style.ts'

export interface Span {
  text: string
  /** Where two colours meet, the later one wins. */
  styles: readonly Style[]
}

/** An address up to this long is left for the terminal to wrap, so that it can be clicked or copied. */
const MAX_ADDRESS_LENGTH = 2_000
const ADDRESS = /https?:\/\//
/** Chinese and Japanese have no spaces, and a row may end before any of their characters. */
export const UNSPACED_SCRIPTS = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}'
const WORDS = new RegExp(
  ` *([^ ]?https?://[^ ]*|[${UNSPACED_SCRIPTS}][\\p{M}、。，ー]*|[^ ${UNSPACED_SCRIPTS}]+)`,
  'gu',
)

let graphemes: Intl.Segmenter | undefined

export function span(text: string, ...styles: Style[]): Span {
  return { text, styles }
}

export function plainText(spans: readonly Span[]): string {
  return spans.map(({ text }) => text).join('')
}

export function paint(spans: readonly Span[]): string {
  return spans.map(({ text, styles }) => text && styles.reduceRight((all, name) => style(name, all), text)).join('')
}

/** The spans between two offsets of their plain text. */
export function sliceSpans(spans: readonly Span[], start: number, end = Infinity): Span[] {
  let offset = 0
  return spans.flatMap(({ text, styles }) => {
    const part = text.slice(Math.max(start - offset, 0), Math.max(end - offset, 0))
    offset += text.length
    return part ? { text: part, styles } : []
  })
}

export function splitLines(spans: readonly Span[]): Span[][] {
  const lines: Span[][] = [[]]
  for (const { text, styles } of spans) {
    for (const [index, part] of text.split('\n').entries()) {
      if (index > 0) lines.push([])
      if (part) lines.at(-1)?.push({ text: part, styles })
    }
  }
  return lines
}

/** Breaks one line into full rows. */
export function foldSpans(line: readonly Span[], columns: number): Span[][] {
  const text = plainText(line)
  const starts = [0, ...breaksIn(text, columns)]
  return starts.map((start, index) => sliceSpans(line, start, starts[index + 1]))
}

/** Breaks text into rows between words. With `whole-addresses`, a row that holds only an address may be too wide. */
export function wrapSpans(spans: readonly Span[], columns: number, keep?: 'whole-addresses'): Span[][] {
  return splitLines(spans).flatMap((line) => {
    const rows: Span[][] = []
    let [start, width] = [0, 0]
    for (const { 0: whole, 1: word = '', index } of plainText(line).matchAll(WORDS)) {
      const wordStart = index + whole.length - word.length
      width += widthOf(whole)
      if (width <= columns) continue
      if (index > start) rows.push(sliceSpans(line, start, index))
      const staysWhole = keep && word.length <= MAX_ADDRESS_LENGTH && ADDRESS.test(word)
      start = wordStart
      for (const at of staysWhole ? [] : breaksIn(word, columns)) {
        rows.push(sliceSpans(line, start, wordStart + at))
        start = wordStart + at
      }
      width = widthOf(word.slice(start - wordStart))
    }
    return [...rows, sliceSpans(line, start)]
  })
}

/** The offsets at which the second and later rows begin. */
function breaksIn(text: string, columns: number): number[] {
  if (widthOf(text) <= columns) return []
  if (/^[ -~]*$/.test(text))
    return Array.from({ length: Math.ceil(text.length / columns) - 1 }, (_, row) => (row + 1) * columns)
  graphemes ??= new Intl.Segmenter()
  const breaks: number[] = []
  let width = 0
  for (const { segment, index } of graphemes.segment(text)) {
    const more = widthOf(segment)
    if (width > 0 && width + more > columns) {
      breaks.push(index)
      width = 0
    }
    width += more
  }
  return breaks
}
