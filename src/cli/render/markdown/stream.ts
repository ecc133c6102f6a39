import type { MarkedToken } from 'marked'
import { clean } from '../../terminal/clean.ts'
import { hasColour, type Style } from '../../terminal/style.ts'
import { LineHighlighter } from '../code/highlight.ts'
import { paint, plainText, type Span, span, wrapSpans } from '../code/spans.ts'
import { begun, type Container, continued, marginOf } from './containers.ts'
import { inlineSpans } from './inline.ts'
import { parse } from './parse.ts'
import { settle, withoutMiddleRows } from './settle.ts'
import { tableRows } from './table.ts'

/** A longer line is read in segments of this length. */
const SEGMENT_LENGTH = 300
/** Of a line of code that is still growing, only the end is previewed. */
const PREVIEWED_CODE_LENGTH = 2_000
/** Rules are short, so that they survive a window being narrowed. */
const RULE_WIDTH = 32
const MIN_COLUMNS = 4
const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})\s*(([^\s{:,]*).*)/

interface Fence {
  marks: string
  indent: number
  highlighter: LineHighlighter
}

interface State {
  containers: Container[]
  /** The text that has come, but does not yet make a segment. */
  unread: string
  /** The last segment ended in the middle of a line. */
  isMidLine: boolean
  /** The open paragraph or table without its containers' marks, or in a fence, the open line. */
  source: string
  /** The last row of a paragraph that was cut. The next words may still fit on it. */
  openRow: Span[]
  fence: Fence | undefined
  /** An empty row is drawn only once something follows it. This is its margin. */
  gap: Span[] | undefined
  /** Something other than white space has come. */
  hasText: boolean
}

/**
 * Renders Markdown as it arrives, into rows that never change once they are given. It acts only at the end of a line, or
 * of a segment of fixed length, so the rows do not depend on how the text was cut into chunks.
 */
export class MarkdownStream {
  #state: State = {
    containers: [],
    unread: '',
    isMidLine: false,
    source: '',
    openRow: [],
    fence: undefined,
    gap: undefined,
    hasText: false,
  }
  #columns = 80
  #rows: string[] = []
  #isPreview = false

  /** Takes more text, and gives the rows that it makes final. Code and addresses may be wider than `columns`. */
  write(text: string, columns: number): string[] {
    const state = this.#state
    this.#columns = columns
    state.unread += text
    if (!state.hasText) state.unread = state.unread.trimStart()
    state.hasText ||= state.unread !== ''
    for (;;) {
      const segment = state.unread.slice(0, SEGMENT_LENGTH)
      const end = segment.indexOf('\n')
      if (end < 0 && segment.length < SEGMENT_LENGTH) return this.#rows.splice(0)
      state.unread = state.unread.slice(end < 0 ? SEGMENT_LENGTH : end + 1)
      this.#read(end < 0 ? segment : segment.slice(0, end), end >= 0)
    }
  }

  /** Gives the rest of the rows, also of a block that was left open. */
  end(columns: number): string[] {
    const state = this.#state
    this.#columns = columns
    if (state.unread || state.isMidLine) this.#read(state.unread, true)
    this.#closeBlock()
    return this.#rows.splice(0)
  }

  /** The rows that `end` would give now. */
  preview(columns: number): string[] {
    const copy = new MarkdownStream()
    const { containers, fence, source } = this.#state
    copy.#isPreview = true
    copy.#state = {
      ...this.#state,
      containers: containers.map((container) => ({ ...container })),
      source: fence ? source.slice(-PREVIEWED_CODE_LENGTH) : withoutMiddleRows(source),
    }
    return copy.end(columns)
  }

  #read(segment: string, endsLine: boolean): void {
    const state = this.#state
    const text = state.isMidLine ? clean(segment) : this.#beginLine(clean(segment))
    state.isMidLine = !endsLine
    if (text === undefined) return
    // A model can get stuck on spaces, and marked takes quadratic time over them.
    if (state.fence || text.trim() || !/\s/.test(state.source.slice(-1))) state.source += text
    if (state.fence) {
      if (endsLine) this.#endCodeLine(state.fence)
      return
    }
    if (endsLine) state.source += '\n'
    if (this.#isPreview) return
    const { tokens, isCut, rest } = settle(state.source)
    state.source = rest
    for (const token of tokens) this.#drawToken(token, isCut && token === tokens.at(-1))
  }

  /** Ends and begins blocks as the start of a line says. Gives the line's text, if it has any. */
  #beginLine(line: string): string | undefined {
    const state = this.#state
    const old = continued(state.containers, line, state.fence !== undefined)
    const isInAll = old.inside.length === state.containers.length
    if (state.fence && isInAll) return old.rest

    const { inside, rest } = begun(old, isInAll && state.source !== '')
    const fence = FENCE.exec(rest)
    const isBlank = !rest.trim()
    if (!isInAll || inside.length > old.inside.length || fence || isBlank) this.#closeBlock(inside)
    state.containers = inside
    if (fence) this.#openFence(fence)
    else if (!isBlank) return rest
    else if (inside.length === old.inside.length) state.gap = marginOf(inside)
    return undefined
  }

  #openFence([, indent = '', marks = '', title = '', language = '']: RegExpExecArray): void {
    this.#state.fence = { marks, indent: indent.length, highlighter: new LineHighlighter(language) }
    this.#drawLabels()
    this.#drawBare(this.#rule(title && `── ${title.trimEnd()} `))
  }

  #endCodeLine({ marks, indent, highlighter }: Fence): void {
    const line = this.#state.source.replace(new RegExp(`^ {0,${indent}}`), '')
    this.#state.source = ''
    const closing = /^ {0,3}(`+|~+)\s*$/.exec(line)?.[1]
    if (closing?.startsWith(marks)) this.#closeFence()
    else this.#drawBare(this.#isPreview ? highlighter.peek(line) : highlighter.next(line))
  }

  #closeFence(): void {
    this.#state.fence = undefined
    this.#drawBare(this.#rule(''))
  }

  /** Draws what is open. `next` are the containers of the line that follows. */
  #closeBlock(next: readonly Container[] = []): void {
    const state = this.#state
    if (state.fence && !this.#isPreview) this.#closeFence()
    for (const token of parse(state.source.trimEnd())) this.#drawToken(token, false)
    state.source = ''
    this.#drawOpenRow()
    if (state.containers.some((container) => !next.includes(container))) this.#drawLabels()
  }

  #drawToken(token: MarkedToken, isCut: boolean): void {
    const state = this.#state
    const columns = Math.max(this.#columns - plainText(marginOf(state.containers)).length, MIN_COLUMNS)
    let rows: Span[][] = []
    if (token.type === 'paragraph' || token.type === 'heading') {
      const text = token.type === 'heading' ? headingSpans(token) : inlineSpans(token.tokens)
      rows = wrapSpans([...state.openRow, ...text], columns, 'whole-addresses')
      state.openRow = (isCut && rows.pop()) || []
    } else this.#drawOpenRow()
    if (token.type === 'table') rows = tableRows(token, columns)
    if (token.type === 'hr') rows = [[span('─'.repeat(Math.min(RULE_WIDTH, columns)), 'dim')]]
    if (token.type === 'code') for (const line of token.text.trimEnd().split('\n')) this.#draw([span(`    ${line}`)])
    for (const row of rows) this.#draw(row)
  }

  #drawOpenRow(): void {
    if (this.#state.openRow.length > 0) this.#draw(this.#state.openRow)
    this.#state.openRow = []
  }

  /** An item that is empty, or begins with code, gets a row for its label alone. */
  #drawLabels(): void {
    if (this.#state.containers.some((container) => container.type === 'item' && !container.isDrawn)) this.#draw([])
  }

  #draw(row: Span[]): void {
    const { containers } = this.#state
    this.#drawBare([...marginOf(containers), ...row])
    for (const container of containers) if (container.type === 'item') container.isDrawn = true
  }

  /** Code has no margin and is never wrapped, so that it can be copied as it is. */
  #drawBare(row: Span[]): void {
    const state = this.#state
    if (state.gap) this.#rows.push(paint([span(plainText(state.gap).trimEnd(), 'dim')]))
    state.gap = undefined
    this.#rows.push(paint(row))
  }

  #rule(title: string): Span[] {
    return [span(title.padEnd(Math.min(RULE_WIDTH, this.#columns), '─'), 'dim')]
  }
}

function headingSpans({ depth, tokens }: Extract<MarkedToken, { type: 'heading' }>): Span[] {
  const styles: Style[] = depth === 1 ? ['bold', 'magenta', 'underline'] : depth === 2 ? ['bold', 'magenta'] : ['bold']
  return [...(hasColour() ? [] : [span(`${'#'.repeat(depth)} `)]), ...inlineSpans(tokens, styles)]
}
