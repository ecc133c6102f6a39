import { clean } from './clean.ts'

/** Gives the live lines. `asking` while a question waits for the user. */
export type LiveView = (asking: boolean) => string[]

/** Where a turn is shown. Apart from prose, text must already have passed through `clean` or `visible`. */
export interface Output {
  /** More of the model's words, as it sent them. A screen renders them as Markdown. */
  prose(text: string): void
  /** Ends the words so far. Until then, a screen puts other lines above their unfinished end, so that a block survives. */
  endProse(): void
  /** Whole lines of Belay's own. */
  print(text: string): void
  /** Lines that a screen cuts to its width. */
  printClipped(lines: string[]): void
  /** An empty line, unless there is one already. */
  gap(): void
  /** Lines that a screen keeps redrawing under the rest, until they are replaced. */
  live(view: LiveView | undefined): void
}

/** For pipes and files: the model's words go to standard output, and all else to `notes`. */
export class PlainOutput implements Output {
  readonly #notes: NodeJS.WritableStream
  #at: 'gap' | 'line-start' | 'mid-line' = 'gap'
  /** A gap is written only once something follows it. */
  #gapIsDue = false

  constructor(notes: NodeJS.WritableStream = process.stderr) {
    this.#notes = notes
  }

  prose(words: string): void {
    const text = clean(words)
    if (!text) return
    this.#writeGap()
    process.stdout.write(text)
    this.#at = text.endsWith('\n') ? 'line-start' : 'mid-line'
  }

  endProse(): void {
    this.#endLine()
  }

  print(text: string): void {
    this.#endLine()
    this.#writeGap()
    this.#notes.write(`${text}\n`)
    this.#at = text ? 'line-start' : 'gap'
  }

  printClipped(lines: string[]): void {
    this.print(lines.join('\n'))
  }

  gap(): void {
    this.#endLine()
    this.#gapIsDue = this.#at !== 'gap'
  }

  live(): void {}

  #endLine(): void {
    if (this.#at !== 'mid-line') return
    process.stdout.write('\n')
    this.#at = 'line-start'
  }

  #writeGap(): void {
    if (this.#gapIsDue) this.#notes.write('\n')
    this.#gapIsDue = false
  }
}
