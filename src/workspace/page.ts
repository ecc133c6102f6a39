import { OUTPUT_LIMIT } from '../executor/index.ts'

/** Leaves room for closing notes, so that the executor never cuts the middle out of a page. */
const MAX_CHARACTERS = OUTPUT_LIMIT - 5_000

/** As many entries as fit in one tool result. */
export class Page {
  readonly entries: string[] = []
  /** Whether an entry was left out because the page was full. */
  overflowed = false
  readonly #maxEntries: number
  readonly #maxCharacters: number
  #characters = 0

  constructor(maxEntries: number, maxCharacters: number = MAX_CHARACTERS) {
    this.#maxCharacters = maxCharacters
    this.#maxEntries = maxEntries
  }

  /** Returns false once the page is full. */
  add(entry: string): boolean {
    this.#characters += entry.length + 1
    this.overflowed = this.entries.length >= this.#maxEntries || this.#characters > this.#maxCharacters
    if (!this.overflowed) this.entries.push(entry)
    return !this.overflowed
  }
}
