import { createInterface, type Key } from 'node:readline'
import { PassThrough } from 'node:stream'
import stringWidth from 'string-width'
import { clean } from './clean.ts'
import { fold } from './layout.ts'
import type { Footer } from './screen.ts'
import { style } from './style.ts'

/** Stands for a newline inside readline, which holds only one line. */
const BREAK = '\v'
const MAX_ROWS = 8

/** Text of several lines, with readline's keys and history. It draws nothing itself. */
export class Editor {
  readonly #readline = createInterface({ input: new PassThrough(), terminal: true, historySize: 200 })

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
    this.#readline.write(key.sequence ?? '', key)
  }

  insert(text: string): void {
    this.#readline.write(clean(text.replace(/\r\n?|[\u2028\u2029]/g, '\n')).replaceAll('\n', BREAK))
  }

  /** Empties the editor, and returns what it held. */
  take(): string {
    const { text } = this
    this.press({ ctrl: true, name: 'e' })
    this.press({ ctrl: true, name: 'u' })
    return text
  }

  /** As `take`, and the Up key can bring the text back. */
  submit(): string {
    const { text } = this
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
}
