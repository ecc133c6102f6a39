import stringWidth from 'string-width'
import { clip, wrap } from './layout.ts'
import type { LiveView, Output } from './output.ts'

const FRAME_MS = 100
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
  /** Finished rows that wait for the next draw. */
  #finished: string[] = []
  /** The last row of prose, which may still grow or wrap. */
  #growing = ''
  #afterGap = true
  /** The widths of the redrawn rows, up to the cursor. */
  #drawn: number[] = []

  constructor() {
    process.stdout.on('resize', () => this.refresh())
    process.on('exit', () => {
      this.#endProse()
      this.#view = undefined
      this.footer = () => undefined
      this.#draw()
    })
  }

  /** One short of the real width: terminals disagree on where the cursor is after a full row. */
  get columns(): number {
    return Math.max((process.stdout.columns || 80) - 1, 8)
  }

  prose(text: string): void {
    const rows = wrap(this.#growing + text, this.columns)
    this.#growing = rows.pop() ?? ''
    this.#add(rows)
  }

  print(text: string): void {
    this.#endProse()
    this.#add(wrap(text, this.columns))
  }

  printClipped(lines: string[]): void {
    this.#endProse()
    this.#add(lines.map((line) => clip(line, this.columns)))
  }

  gap(): void {
    this.#endProse()
    if (!this.#afterGap) this.#add([''])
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
    this.refresh()
  }

  /** Draws soon, once for any number of changes. */
  refresh(): void {
    this.#scheduled ??= setImmediate(() => this.#draw())
  }

  #endProse(): void {
    if (this.#growing) this.#add([this.#growing])
    this.#growing = ''
  }

  #add(rows: string[]): void {
    for (const row of rows) {
      this.#finished.push(row)
      this.#afterGap = row === ''
    }
    this.refresh()
  }

  #draw(): void {
    this.#scheduled = undefined
    const footer = this.footer(this.columns)
    const below = footer?.rows ?? ['']
    const above = [...(this.#growing ? [this.#growing] : []), ...(this.#view?.(footer?.asking ?? false) ?? [])]
    // Rows that scroll off the top could never be erased.
    const rows = [...above, ...below].slice(-(process.stdout.rows || 24)).map((row) => clip(row, this.columns))
    const { row, column } = footer?.cursor ?? { row: 0, column: 0 }
    const rise = Math.min(below.length - 1 - row, rows.length - 1)

    const text = [...this.#finished, ...rows].join('\n')
    const cursor = footer || !this.#view ? SHOW_CURSOR : ''
    process.stdout.write(`${HIDE_CURSOR}${this.#erase()}${text}${up(rise)}\x1b[${column + 1}G${cursor}`)
    this.#finished = []
    this.#drawn = [...rows.slice(0, -1 - rise).map((drawn) => stringWidth(drawn)), column]
  }

  #erase(): string {
    // A window that was narrowed has rewrapped the old rows.
    const height = this.#drawn.reduce((sum, width) => sum + (Math.ceil(width / (this.columns + 1)) || 1), 0)
    // Erasing downwards from the top left corner would make tmux copy the screen to its history.
    return `${up(height - 1)}\r\x1b[K\x1b[C\x1b[J\r`
  }
}

function up(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : ''
}
