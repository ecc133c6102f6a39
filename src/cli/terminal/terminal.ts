import { EventEmitter } from 'node:events'
import type { Key } from 'node:readline'
import { setImmediate, setTimeout } from 'node:timers/promises'
import { Editor } from './input/editor.ts'
import { characterOf, listenToKeyboard } from './input/keyboard.ts'
import { screenRows, wrap } from './layout.ts'
import { type Footer, Screen } from './screen.ts'
import { hasScreen, style } from './style.ts'

const SUBJECT_ROWS = 3
/** A question waits until a draft has been left alone for this long. */
const PAUSE_MS = 1_000

/** Whether a person is there to watch and to type. */
export function isInteractive(): boolean {
  return hasScreen() && process.stdin.isTTY === true
}

interface Question {
  text: string
  /** Takes an entered line, if it is an answer. */
  offer(line: string): boolean
  /** Separate from the draft, so that text typed before the question is neither taken as an answer nor lost. */
  editor: Editor
}

/** Takes the place of the draft, and gets every key. A question comes before it. */
export interface Panel {
  press(chord: string, key: Key): void
  paste(text: string): void
  layout(columns: number, rows: number): Footer
}

/** Rows under the draft, which may claim a key before the draft gets it. */
export interface Menu {
  /** Returns whether it has used the key. */
  press(chord: string): boolean
  /** Hears of each key or paste that reached the draft. `isTyped` if that added or deleted a character. */
  follow(isTyped: boolean): void
  layout(columns: number, rows: number): string[]
}

interface TerminalEvents {
  /** Any key or paste, before it is acted on. */
  key: [chord: string]
  submit: [text: string]
  /** Ctrl+S, in place of Enter. */
  steer: [text: string]
  escape: []
  /** Ctrl+C. `again` when the key before it was Ctrl+C too. */
  interrupt: [again: boolean]
  /** Up with nothing typed. Unless a listener calls `claim`, the key brings an earlier prompt. */
  up: [claim: () => void]
  /** Ctrl+C in a panel. */
  dismiss: []
  /** Ctrl+D with nothing typed. */
  end: []
}

/** A screen with a keyboard: a draft that can be typed at any time, and questions that come before it. */
export class Terminal extends EventEmitter<TerminalEvents> {
  readonly screen = new Screen()
  readonly draft = new Editor()
  /** The lines above the draft. Without this, no draft is shown. */
  header: (() => string[]) | undefined
  panel: Panel | undefined
  /** While the next panel is being prepared, keys that were meant for it must not send or replace the draft. */
  expectsPanel = false
  menu: Menu | undefined
  #question: Question | undefined
  #lastChord = ''
  #lastKeyAt = Number.NEGATIVE_INFINITY
  /** The draft holds an offer that the user has not touched. */
  #offered = false

  listen(): this {
    this.screen.footer = (columns) => this.#footer(columns)
    listenToKeyboard({
      key: (key) => {
        this.#press(key)
        this.screen.refresh()
      },
      paste: (text) => {
        this.#paste(text)
        this.screen.refresh()
      },
    })
    return this
  }

  /** Runs `work` once the screen has been drawn. Keys that are pressed meanwhile are read after it. */
  async holdKeys(work: () => Promise<void>): Promise<void> {
    process.stdin.pause()
    await setImmediate()
    await work().finally(() => process.stdin.resume())
  }

  /** Shows `subject` in full, and waits for one of `answers` or its first letter. Gives `undefined` once `signal` fires. */
  async ask<Answer extends string>(
    subject: string,
    text: string,
    answers: readonly Answer[],
    signal: AbortSignal,
  ): Promise<Answer | undefined> {
    // The end of a prompt such as "take option a" must not become the answer "always".
    while (!signal.aborted && this.draft.text && performance.now() - this.#lastKeyAt < PAUSE_MS) await setTimeout(50)
    return new Promise((resolve) => {
      if (signal.aborted) return resolve(undefined)
      const editor = new Editor()
      const settle = (answer?: Answer) => {
        signal.removeEventListener('abort', cancel)
        this.#question = undefined
        this.screen.refresh()
        resolve(answer)
      }
      const cancel = () => {
        this.draft.insert(editor.take())
        settle()
      }
      const offer = (line: string) => {
        const answer = answers.find((word) => [word, word[0]].includes(line.trim().toLowerCase()))
        if (answer) settle(answer)
        return answer !== undefined
      }
      const choices = answers.map((word) => `[${word[0]}]${word.slice(1)}`).join(' ')
      signal.addEventListener('abort', cancel)
      const lines = [`${style('yellow', text)} ${choices}, then Enter`]
      // The footer cannot scroll, so a long subject goes to the transcript.
      if (wrap(subject, this.screen.columns).length > SUBJECT_ROWS) {
        this.screen.gap()
        this.screen.print(subject)
      } else lines.unshift(subject)
      this.#question = { text: lines.join('\n'), offer, editor }
      this.screen.refresh()
    })
  }

  /** Puts text before the draft. If the draft was empty and the next key is `/`, the text is cleared for a command. */
  offer(text: string): void {
    const typed = this.draft.take()
    this.draft.insert([text, typed].filter(Boolean).join('\n'))
    this.#offered = !typed
    this.screen.refresh()
  }

  get #editor(): Editor {
    return this.#question?.editor ?? this.draft
  }

  #paste(text: string): void {
    this.emit('key', 'paste')
    this.#offered = false
    if (this.panel && !this.#question) this.panel.paste(text)
    else this.#editor.insert(text)
    this.menu?.follow(false)
  }

  #press(key: Key): void {
    const chord = key.name === 'escape' ? key.name : `${key.ctrl ? 'ctrl+' : ''}${key.meta ? 'alt+' : ''}${key.name}`
    const again = chord === this.#lastChord
    this.#lastChord = chord
    this.#lastKeyAt = performance.now()
    this.emit('key', chord)
    if (chord === 'ctrl+l') this.screen.clear()
    else if (this.#question) this.#edit(chord, key, again)
    else if (this.panel && chord === 'ctrl+c') this.emit('dismiss')
    else if (this.panel) this.panel.press(chord, key)
    else if (this.expectsPanel && ['return', 'up', 'down'].includes(chord)) return
    else if (!this.menu?.press(chord)) {
      this.#edit(chord, key, again)
      this.menu?.follow(chord === 'backspace' || characterOf(key) !== undefined)
    }
  }

  #edit(chord: string, key: Key, again: boolean): void {
    // Move the offered text to the history without sending it, so that Up brings it back.
    if (this.#offered && key.sequence === '/') this.draft.submit()
    const isUntyped = !this.#editor.text || this.#offered
    this.#offered = false

    if (chord === 'escape') this.emit('escape')
    else if (chord === 'ctrl+c') this.emit('interrupt', again)
    else if (chord === 'ctrl+d' && isUntyped) this.emit('end')
    else if (chord === 'up' && !this.#editor.text && this.#isUpClaimed()) return
    else if (chord === 'return' && /(?<!\\)\\$/.test(this.#editor.beforeCursor)) this.#editor.replace('\\', '\n')
    else if (chord === 'return') this.#enter('submit')
    else if (chord === 'ctrl+s') this.#enter('steer')
    // Node calls Ctrl+J "enter".
    else if (chord === 'enter' || chord === 'alt+return') this.#editor.insert('\n')
    // Suspending would leave the tools running with nobody to stop them.
    else if (chord === 'ctrl+z') return
    else if (key.name || key.ctrl || key.meta) this.#editor.press(key)
    else this.#editor.insert(key.sequence ?? '')
  }

  #isUpClaimed(): boolean {
    let isClaimed = false
    this.emit('up', () => (isClaimed = true))
    return isClaimed
  }

  #enter(as: 'submit' | 'steer'): void {
    if (this.#question) {
      const line = this.#question.editor.take()
      if (!line.trim() || this.#question.offer(line)) return
      // No answer: the question came up while the user was typing a prompt.
      this.draft.insert(line)
    }
    const text = this.draft.submit()
    if (text.trim()) this.emit(as, text)
  }

  #footer(columns: number): Footer | undefined {
    if (!this.header && !this.#question) return undefined
    const height = screenRows()
    if (this.panel && !this.#question) return this.panel.layout(columns, height)
    const above = [...(this.header?.() ?? []), ...(this.#question ? wrap(this.#question.text, columns) : [])]
    const { rows, cursor } = this.#editor.layout(columns)
    const below = this.#question ? [] : (this.menu?.layout(columns, height - rows.length) ?? [])
    return {
      rows: [...above, ...rows, ...below],
      cursor: { ...cursor, row: above.length + cursor.row },
      asking: !!this.#question,
    }
  }
}
