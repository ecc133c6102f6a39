import { createInterface, type Key } from 'node:readline'
import { PassThrough } from 'node:stream'
import stringWidth from 'string-width'
import { clean } from '../clean.ts'
import { fold } from '../layout.ts'
import type { Footer } from '../screen.ts'
import { style } from '../style.ts'
import { PromptHistory } from './history.ts'

/** Stands for a newline inside readline, which holds only one line. */
const BREAK = '\v'
const MAX_ROWS = 8
const CONTROL_KEYS: Record<string, string> = { p: 'up', n: 'down', a: 'home', e: 'end' }

/** Text of several lines, with readline's editing keys. It draws nothing itself. */
export class Editor {
  /** Readline's own history would drop the draft, or the part of it after the cursor. */
  readonly history = new PromptHistory()
  readonly #readline = createInterface({ input: new PassThrough(), terminal: true, historySize: 0 })

  get text(): string {
    return this.#readline.line.replaceAll(BREAK, '\n')
  }

  get beforeCursor(): string {
    return this.text.slice(0, this.#readline.cursor)
  }

  /** Replaces `old`, which is the text just before the cursor. */
  replace(old: string, text: string): void {
    for (const _ of old) this.press({ name: 'backspace' })
    this.insert(text)
  }

  press(key: Key): void {
    const name = (key.ctrl && CONTROL_KEYS[key.name ?? '']) || key.name
    const { start, end } = this.#lineAt(this.#readline.cursor)
    if (name === 'up' || name === 'down') this.#moveVertically(name === 'up' ? -1 : 1)
    else if (name === 'home' || name === 'end') this.#moveTo(name === 'home' ? start : end)
    else this.#readline.write(key.sequence ?? '', key)
  }

  insert(text: string): void {
    this.#readline.write(clean(text.replace(/\r\n?|[\u2028\u2029]/g, '\n')).replaceAll('\n', BREAK))
  }

  /** Empties the editor, and returns what it held. */
  take(): string {
    const { text } = this
    this.#moveTo(text.length)
    this.press({ ctrl: true, name: 'u' })
    return text
  }

  /** As `take`, and the Up key can bring the text back. */
  submit(): string {
    const { text } = this
    this.history.add(text)
    this.press({ name: 'return' })
    return text
  }

  /** The rows around the cursor. */
  layout(columns: number): Footer {
    const rowsOf = (text: string) => fold(text, columns - 2)
    const before = rowsOf(this.beforeCursor)
    const first = Math.max(before.length - MAX_ROWS, 0)
    const mark = (row: number) => (row > 0 ? ' ' : first > 0 ? '⋮' : '›')
    return {
      rows: rowsOf(this.text)
        .slice(first, first + MAX_ROWS)
        .map((text, row) => `${style('cyan', mark(row))} ${text}`),
      cursor: { row: before.length - 1 - first, column: 2 + stringWidth(before.at(-1) ?? '') },
    }
  }

  /** Goes to the next line of the text, or past its edge to the next prompt of the history. */
  #moveVertically(step: -1 | 1): void {
    const { cursor } = this.#readline
    const { start, end } = this.#lineAt(cursor)
    const beyond = step < 0 ? start - 1 : end + 1
    if (beyond >= 0 && beyond <= this.text.length) {
      const next = this.#lineAt(beyond)
      const column = [...this.text.slice(start, cursor)].length
      this.#moveTo(next.start + [...this.text.slice(next.start, next.end)].slice(0, column).join('').length)
      return
    }
    const text = this.history.move(step, this.text)
    if (text === undefined) return
    this.take()
    this.insert(text)
  }

  #lineAt(offset: number): { start: number; end: number } {
    const { text } = this
    return { start: text.slice(0, offset).lastIndexOf('\n') + 1, end: `${text}\n`.indexOf('\n', offset) }
  }

  /** Readline has no method for this, and moving by keys would take quadratic time. */
  #moveTo(cursor: number): void {
    Object.assign(this.#readline, { cursor })
  }
}
