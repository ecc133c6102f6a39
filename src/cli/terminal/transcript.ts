import type { MarkdownStream } from '../render/markdown/stream.ts'
import { clean } from './clean.ts'
import { fold, widthOf, wrap } from './layout.ts'

/** A busy event loop delays a stop, so a flood of prose is laid out a slice at a time, for this long in each draw. */
const WORK_MS = 15
const SLICE_LENGTH = 2_000
/** A terminal rewraps its rows when it is narrowed. The preview would still fit on the screen at this width. */
const NARROWED_COLUMNS = 40

type Entry = { type: 'prose'; text: string } | { type: 'rows'; rows: string[] } | { type: 'gap' | 'end-of-prose' }

/** What waits to be drawn above the footer, in order. All that follows prose waits until the prose is laid out. */
export class Transcript {
  readonly #redraw: () => void
  readonly #entries: Entry[] = []
  #loading: Promise<void> | undefined
  #Markdown: typeof MarkdownStream | undefined
  /** The reply that is being written. */
  #reply: MarkdownStream | undefined
  /** The screen is redrawn for each key and each frame of a spinner, mostly with no new words. */
  #previewed: { columns: number; lines: string[] } | undefined
  #afterGap = true

  /** `redraw` is called when `take` has more to give. */
  constructor(redraw: () => void) {
    this.#redraw = redraw
  }

  get isBehind(): boolean {
    return this.#entries.length > 0
  }

  /** The parser is loaded on demand, so that it adds nothing to the start. */
  loadMarkdown(): void {
    this.#loading ??= import('../render/markdown/stream.ts').then(({ MarkdownStream }) => {
      this.#Markdown = MarkdownStream
      this.#redraw()
    })
  }

  addProse(text: string): void {
    const last = this.#entries.at(-1)
    if (last?.type === 'prose') last.text += text
    else this.#entries.push({ type: 'prose', text })
  }

  endProse(): void {
    this.#entries.push({ type: 'end-of-prose' })
  }

  addRows(rows: string[]): void {
    this.#entries.push({ type: 'rows', rows })
  }

  addGap(): void {
    this.#entries.push({ type: 'gap' })
  }

  /** The rows that have become final since the last call. */
  take(columns: number): string[] {
    const rows: string[][] = []
    const deadline = performance.now() + WORK_MS
    for (let entry = this.#entries[0]; entry; entry = this.#entries[0]) {
      if (entry.type === 'prose' && !this.#Markdown) break
      if (entry.type === 'prose' && performance.now() > deadline) {
        this.#redraw()
        break
      }
      rows.push(this.#advance(entry, columns))
    }
    return rows.flat()
  }

  /** All that is left, for a process that is exiting and cannot wait. */
  takeAll(columns: number): string[] {
    this.endProse()
    const rows: string[][] = []
    for (let entry = this.#entries[0]; entry; entry = this.#entries[0]) rows.push(this.#advance(entry, columns))
    return rows.flat()
  }

  /** The last rows of the reply that may still change. */
  preview(columns: number, height: number): string[] {
    if (this.#previewed?.columns !== columns) this.#previewed = { columns, lines: this.#reply?.preview(columns) ?? [] }
    const lines = this.#previewed.lines.slice(-height)
    const rows = lines.flatMap((line) => (widthOf(line) > columns ? fold(line, columns) : line))
    let room = height
    const lastHidden = rows.findLastIndex((row) => {
      room -= Math.ceil(widthOf(row) / NARROWED_COLUMNS) || 1
      return room < 0
    })
    return rows.slice(Math.min(lastHidden + 1, rows.length - 1))
  }

  /** Lays out the first entry, or a slice of it. */
  #advance(entry: Entry, columns: number): string[] {
    this.#previewed = undefined
    if (entry.type === 'prose' && this.#Markdown) {
      this.#reply ??= new this.#Markdown()
      const slice = entry.text.slice(0, SLICE_LENGTH)
      entry.text = entry.text.slice(SLICE_LENGTH)
      if (!entry.text) this.#entries.shift()
      return this.#noted(this.#reply.write(slice, columns))
    }
    this.#entries.shift()
    // The process is exiting before the parser has loaded, so the words are kept as they came.
    if (entry.type === 'prose') return this.#noted(wrap(clean(entry.text), columns))
    if (entry.type === 'rows') return this.#noted(entry.rows)
    if (entry.type === 'gap') return this.#noted(this.#afterGap ? [] : [''])
    const rest = this.#reply?.end(columns) ?? []
    this.#reply = undefined
    return this.#noted(rest)
  }

  #noted(rows: string[]): string[] {
    if (rows.length > 0) this.#afterGap = rows.at(-1) === ''
    return rows
  }
}
