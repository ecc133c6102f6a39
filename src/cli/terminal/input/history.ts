const MAX_ENTRIES = 200

/** The earlier prompts that Up and Down go through. Moving among them loses neither the draft nor an edit. */
export class PromptHistory {
  #entries: string[] = []
  /** While the person moves: the entries as they have been edited, and last the draft. */
  #visit: { texts: string[]; at: number } | undefined

  /** Ends a visit. A draft that an earlier prompt has pushed aside becomes an entry too. */
  add(text: string): void {
    const { texts = [], at = -1 } = this.#visit ?? {}
    const pushedAside = at < texts.length - 1 ? texts.slice(-1) : []
    const added = [...pushedAside, text].filter((entry) => entry.trim())
    this.#entries = [...this.#entries.filter((entry) => !added.includes(entry)), ...added].slice(-MAX_ENTRIES)
    this.#visit = undefined
  }

  /** Gives the text to show in place of `shown`, or `undefined` at either end. */
  move(step: -1 | 1, shown: string): string | undefined {
    const { texts, at } = this.#visit ?? { texts: [...this.#entries, shown], at: this.#entries.length }
    if (texts[at + step] === undefined) return undefined
    // An entry that has been cleared is not edited, so it can be found again.
    this.#visit = { texts: shown || at === texts.length - 1 ? texts.with(at, shown) : texts, at: at + step }
    return texts[at + step]
  }
}
