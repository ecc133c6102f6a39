import { clip, screenColumns, screenRows, widthOf, wrap } from './layout.ts'
import type { LiveView, Output } from './output.ts'
import { Transcript } from './transcript.ts'

const FRAME_MS = 100
const PROSE_MS = 25
/** Left for the status and the input. */
const ROWS_UNDER_PROSE = 6
const HIDE_CURSOR = '\x1b[?25l'
const SHOW_CURSOR = '\x1b[?25h'

/** The rows at the very bottom, where the user types. */
export interface Footer {
  rows: string[]
  cursor: { row: number; column: number }
  asking?: boolean
}

/** A terminal as a transcript that scrolls as usual, above a few rows that are redrawn in place. */
export class Screen implements Output {
  footer: (columns: number) => Footer | undefined = () => undefined
  #view: LiveView | undefined
  #ticker: NodeJS.Timeout | undefined
  #scheduled: NodeJS.Immediate | undefined
  #proseTimer: NodeJS.Timeout | undefined
  readonly #transcript = new Transcript(() => this.refresh())
  /** The redrawn rows that are above the cursor's row. */
  #drawn: string[] = []
  #cursorColumn = 0

  constructor() {
    process.stdout.on('resize', () => this.refresh())
    process.on('exit', () => {
      this.#view = undefined
      this.footer = () => undefined
      this.#paint(this.#transcript.takeAll(this.columns), undefined)
    })
  }

  get columns(): number {
    return screenColumns()
  }

  prose(text: string): void {
    this.#transcript.addProse(text)
    // Chunks can come far more often than anyone can see them.
    this.#proseTimer ??= setTimeout(() => this.refresh(), PROSE_MS).unref()
  }

  endProse(): void {
    this.#transcript.endProse()
    this.refresh()
  }

  print(text: string): void {
    this.#add(wrap(text, this.columns))
  }

  printClipped(lines: string[]): void {
    this.#add(lines.map((line) => clip(line, this.columns)))
  }

  gap(): void {
    this.#transcript.addGap()
    this.refresh()
  }

  live(view: LiveView | undefined): void {
    this.#view = view
    clearInterval(this.#ticker)
    if (view) this.#ticker = setInterval(() => this.refresh(), FRAME_MS).unref()
    this.refresh()
  }

  clear(): void {
    process.stdout.write('\x1b[H\x1b[2J')
    this.#drawn = []
    this.#cursorColumn = 0
    this.refresh()
  }

  /** Draws soon, once for any number of changes. */
  refresh(): void {
    this.#scheduled ??= setImmediate(() => this.#draw())
  }

  #add(rows: string[]): void {
    this.#transcript.addRows(rows)
    this.refresh()
  }

  #draw(): void {
    this.#scheduled = undefined
    clearTimeout(this.#proseTimer)
    this.#proseTimer = undefined
    const finished = this.#transcript.take(this.columns)
    const footer = this.footer(this.columns)
    // A question must not be shown before what it asks about.
    this.#paint(finished, footer?.asking && this.#transcript.isBehind ? undefined : footer)
    // Loading begins once the prompt is drawn, and for a turn, while the model has yet to answer.
    if (this.#view || this.#transcript.isBehind) this.#transcript.loadMarkdown()
  }

  #paint(finished: string[], footer: Footer | undefined): void {
    const below = footer?.rows ?? ['']
    // Rows that scroll off the top could never be erased.
    const growing = this.#transcript.preview(this.columns, Math.max(screenRows() - ROWS_UNDER_PROSE, 1))
    const above = [...growing, ...(this.#view?.(footer?.asking ?? false) ?? [])]
    const rows = [...above, ...below].slice(-screenRows()).map((row) => clip(row, this.columns))
    const { row, column } = footer?.cursor ?? { row: 0, column: 0 }
    const rise = Math.min(below.length - 1 - row, rows.length - 1)

    const drawn = rows.slice(0, -1 - rise)
    const kept = finished.length > 0 ? 0 : this.#unchanged(drawn)
    const text = [...finished, ...rows.slice(kept)].join('\n')
    const cursor = footer || !this.#view ? SHOW_CURSOR : ''
    process.stdout.write(`${HIDE_CURSOR}${this.#eraseFrom(kept)}${text}${up(rise)}\x1b[${column + 1}G${cursor}`)
    this.#drawn = drawn
    this.#cursorColumn = column
  }

  /**
   * How many of the first rows are on the screen already. They are left alone, because a terminal rewraps its rows
   * before it reports its new width, and a frame in that moment would erase too few of them.
   */
  #unchanged(rows: string[]): number {
    const changed = rows.findIndex((row, at) => row !== this.#drawn[at])
    return changed === -1 ? rows.length : changed
  }

  #eraseFrom(row: number): string {
    const widths = [...this.#drawn.slice(row).map(widthOf), this.#cursorColumn]
    // A window that was narrowed has rewrapped the old rows.
    const height = widths.reduce((sum, width) => sum + (Math.ceil(width / (this.columns + 1)) || 1), 0)
    // Erasing downwards from the top left corner would make tmux copy the screen to its history.
    return `${up(height - 1)}\r\x1b[K\x1b[C\x1b[J\r`
  }
}

function up(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : ''
}
