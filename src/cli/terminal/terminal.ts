import { EventEmitter } from 'node:events'
import type { Key } from 'node:readline'
import { Editor } from './editor.ts'
import { listenToKeyboard } from './keyboard.ts'
import { wrap } from './layout.ts'
import { type Footer, Screen } from './screen.ts'
import { hasScreen, style } from './style.ts'

const SUBJECT_ROWS = 3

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

interface TerminalEvents {
  submit: [text: string]
  /** Ctrl+S, in place of Enter. */
  steer: [text: string]
  escape: []
  /** Ctrl+C. `again` when the key before it was Ctrl+C too. */
  interrupt: [again: boolean]
  /** Ctrl+D with nothing typed. */
  end: []
}

/** A screen with a keyboard: a draft that can be typed at any time, and questions that come before it. */
export class Terminal extends EventEmitter<TerminalEvents> {
  readonly screen = new Screen()
  readonly draft = new Editor()
  /** The lines above the draft. Without this, no draft is shown. */
  header: (() => string[]) | undefined
  #question: Question | undefined
  #lastChord = ''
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
        this.#offered = false
        this.#editor.insert(text)
        this.screen.refresh()
      },
    })
    return this
  }

  /** Shows `subject` in full, and waits for one of `answers` or its first letter. Gives `undefined` once `signal` fires. */
  ask<Answer extends string>(
    subject: string,
    text: string,
    answers: readonly Answer[],
    signal: AbortSignal,
  ): Promise<Answer | undefined> {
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

  #press(key: Key): void {
    const chord = key.name === 'escape' ? key.name : `${key.ctrl ? 'ctrl+' : ''}${key.meta ? 'alt+' : ''}${key.name}`
    const again = chord === this.#lastChord
    this.#lastChord = chord
    // Move the offered text to the history without sending it, so that Up brings it back.
    if (this.#offered && key.sequence === '/') this.draft.submit()
    this.#offered = false

    if (chord === 'escape') this.emit('escape')
    else if (chord === 'ctrl+c') this.emit('interrupt', again)
    else if (chord === 'ctrl+d' && !this.#editor.text) this.emit('end')
    else if (chord === 'ctrl+l') this.screen.clear()
    else if (chord === 'return') this.#enter('submit')
    else if (chord === 'ctrl+s') this.#enter('steer')
    // Node calls Ctrl+J "enter".
    else if (chord === 'enter' || chord === 'alt+return') this.#editor.insert('\n')
    // Suspending would leave the tools running with nobody to stop them.
    else if (chord === 'ctrl+z') return
    else if (key.name || key.ctrl || key.meta) this.#editor.press(key)
    else this.#editor.insert(key.sequence ?? '')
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
    const above = [...(this.header?.() ?? []), ...(this.#question ? wrap(this.#question.text, columns) : [])]
    const { rows, cursor } = this.#editor.layout(columns)
    return {
      rows: [...above, ...rows],
      cursor: { ...cursor, row: above.length + cursor.row },
      asking: !!this.#question,
    }
  }
}
