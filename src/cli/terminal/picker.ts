// A list to choose from, in the place of the draft. It is loaded when it is first needed, so `index.ts` leaves it out.
import type { Key } from 'node:readline'
import fuzzysort from 'fuzzysort'
import { messageOf } from '../../messages/index.ts'
import { clean } from './clean.ts'
import { characterOf } from './input/keyboard.ts'
import { clip, widthOf, wrap } from './layout.ts'
import { listRows } from './list.ts'
import type { Footer } from './screen.ts'
import { style } from './style.ts'
import type { Panel, Terminal } from './terminal.ts'

const MAX_HEIGHT = 30
const LIST_ROWS = { alone: 12, abovePreview: 7 }

/** Its texts must already have passed through `clean` or `visible`. */
export interface Choice<Value> {
  value: Value
  /** What the filter matches. */
  label: string
  /** Shown after the label, and kept when that has to be cut. */
  detail?: string
}

export interface PickerOptions<Value> {
  title: string
  choices: readonly Choice<Value>[]
  /** The index of the choice that is highlighted first. */
  start?: number
  /** What the keys do, as in "Enter chooses · Esc closes". */
  keys: string
  /** The lines under the list. One is asked for at a time, so choices that are passed over quickly get none. */
  preview?(value: Value): Promise<string[]>
  /** Whether Enter must not take this choice until its preview is on the screen. */
  needsPreview?(value: Value): boolean
  /** Gives each choice a box, which Space ticks. */
  ticks?: { has(value: Value): boolean; toggle(value: Value): void }
}

type Preview = { state: 'loading' } | { state: 'ready' | 'shown' | 'failed'; lines: string[] }

/** Gives `undefined` at Esc, or once `signal` fires. */
export function pick<Value>(
  terminal: Terminal,
  options: PickerOptions<Value>,
  signal: AbortSignal,
): Promise<Value | undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve(undefined)
    const refresh = (): void => terminal.screen.refresh()
    const cancel = (): void => close(undefined)
    const close = (value: Value | undefined): void => {
      signal.removeEventListener('abort', cancel)
      terminal.panel = undefined
      refresh()
      resolve(value)
    }
    signal.addEventListener('abort', cancel)
    terminal.panel = new Picker(options, close, refresh)
    refresh()
  })
}

export class Picker<Value> implements Panel {
  readonly #options: PickerOptions<Value>
  readonly #close: (value: Value | undefined) => void
  readonly #refresh: () => void
  #filter = ''
  #matches: readonly Choice<Value>[]
  #index: number
  #preview: Preview = { state: 'loading' }
  #isLoading = false
  /** The preview's rows at the last width. A long report is too slow to wrap at each key. */
  #wrapped: { lines: string[]; columns: number; rows: string[] } | undefined
  #scrolled = 0
  #pageRows = 1

  constructor(options: PickerOptions<Value>, close: (value: Value | undefined) => void, refresh: () => void) {
    this.#options = options
    this.#close = close
    this.#refresh = refresh
    this.#matches = options.choices
    this.#index = Math.max(options.start ?? 0, 0)
    this.#askForPreview()
  }

  press(chord: string, key: Key): void {
    const { ticks, needsPreview, preview } = this.#options
    const choice = this.#matches[this.#index]
    const page = { pageup: -1, left: -1, pagedown: 1, right: 1 }[chord]
    if (chord === 'escape' || chord === 'ctrl+d') this.#close(undefined)
    else if (chord === 'return') {
      if (choice && (!needsPreview?.(choice.value) || this.#preview.state === 'shown')) this.#close(choice.value)
    } else if (chord === 'up' || chord === 'ctrl+p') this.#moveTo(this.#index - 1)
    else if (chord === 'down' || chord === 'ctrl+n') this.#moveTo(this.#index + 1)
    else if (chord === 'home') this.#moveTo(0)
    else if (chord === 'end') this.#moveTo(this.#matches.length - 1)
    else if (page && preview) this.#scrolled += page * this.#pageRows
    else if (page) this.#moveTo(this.#index + page * this.#pageRows)
    else if (chord === 'space' && ticks) {
      if (choice) ticks.toggle(choice.value)
      this.#askForPreview()
    } else if (chord === 'backspace') this.#setFilter([...this.#filter].slice(0, -1).join(''))
    else if (chord === 'ctrl+u') this.#setFilter('')
    else this.#setFilter(this.#filter + (characterOf(key) ?? ''))
  }

  paste(text: string): void {
    this.#setFilter(this.#filter + clean(text).replace(/\s+/g, ' ').slice(0, 200))
  }

  layout(columns: number, rows: number): Footer {
    const { title, keys, preview } = this.#options
    const height = Math.min(rows, MAX_HEIGHT)
    const filter = clip(this.#filter, Math.floor(columns / 2))
    const heading = `${clip(style('bold', title), columns - widthOf(filter) - 1)} ${filter}`
    // In a very low window, the list comes before the keys.
    const hints = height > 4 ? [clip(style('dim', keys), columns)] : []
    const room = Math.max(height - 1 - hints.length, 1)
    const most = preview ? Math.min(LIST_ROWS.abovePreview, Math.ceil(room / 3)) : Math.min(LIST_ROWS.alone, room)
    const list = this.#listRows(most, columns)
    this.#pageRows = most
    const below = preview && this.#matches.length > 0 ? this.#previewRows(room - list.length, columns) : []
    return { rows: [heading, ...list, ...below, ...hints], cursor: { row: 0, column: widthOf(heading) } }
  }

  #listRows(most: number, columns: number): string[] {
    const { ticks } = this.#options
    if (this.#matches.length === 0) return [clip(style('dim', '  Nothing matches.'), columns)]
    return listRows(this.#matches, this.#index, { rows: most, columns }, ({ value, label, detail }) => ({
      label: ticks ? `[${ticks.has(value) ? 'x' : ' '}] ${label}` : label,
      detail,
    }))
  }

  /** A rule, and under it as much of the preview as fits. */
  #previewRows(room: number, columns: number): string[] {
    if (room < 2) return []
    const preview = this.#preview
    if (preview.state === 'loading') return [rule('', columns), style('dim', '…')]
    if (preview.state === 'ready') preview.state = 'shown'
    const { lines } = preview
    if (this.#wrapped?.lines !== lines || this.#wrapped.columns !== columns)
      this.#wrapped = { lines, columns, rows: wrap(lines.join('\n'), columns) }
    const { rows } = this.#wrapped
    this.#pageRows = room - 1
    const first = Math.max(Math.min(this.#scrolled, rows.length - this.#pageRows), 0)
    this.#scrolled = first
    const shown = rows.slice(first, first + this.#pageRows)
    const place = `${first + 1}-${first + shown.length} of ${rows.length} lines · ← → scroll`
    return [rule(shown.length < rows.length ? place : '', columns), ...shown]
  }

  #setFilter(filter: string): void {
    if (filter === this.#filter) return
    const { choices } = this.#options
    this.#filter = filter
    this.#matches = filter.trim()
      ? fuzzysort.go(filter, choices, { key: 'label', limit: 0, threshold: 0 }).map(({ obj }) => obj)
      : choices
    this.#index = 0
    this.#askForPreview()
  }

  #moveTo(index: number): void {
    const within = Math.max(Math.min(index, this.#matches.length - 1), 0)
    if (within === this.#index) return
    this.#index = within
    this.#askForPreview()
  }

  #askForPreview(): void {
    this.#preview = { state: 'loading' }
    this.#scrolled = 0
    if (!this.#isLoading) void this.#load()
  }

  async #load(): Promise<void> {
    const [wanted, choice] = [this.#preview, this.#matches[this.#index]]
    if (!choice || !this.#options.preview) return
    this.#isLoading = true
    const loaded = await this.#options.preview(choice.value).then(
      (lines): Preview => ({ state: 'ready', lines }),
      (error: unknown): Preview => ({ state: 'failed', lines: [style('red', `✗ ${clean(messageOf(error))}`)] }),
    )
    this.#isLoading = false
    if (this.#preview !== wanted) return this.#load()
    this.#preview = loaded
    this.#refresh()
  }
}

function rule(text: string, columns: number): string {
  const label = text && `── ${text} `
  return clip(style(text ? 'yellow' : 'dim', label.padEnd(columns, '─')), columns)
}
