import type { Content } from '../messages/index.ts'

/** The most text of one result that the model gets, in characters. */
export const OUTPUT_LIMIT = 50_000

/** Room for the note about a cut and for a tool's own remarks, so that capped output is not capped again. */
const HALF = (OUTPUT_LIMIT - 2_000) / 2

/** Collects output in bounded memory: the start, the end, and a count of what fell between. */
export class CappedOutput {
  #head = ''
  #tail = ''
  #length = 0

  append(text: string): void {
    const room = HALF - this.#head.length
    this.#length += text.length
    this.#head += text.slice(0, room)
    this.#tail += text.slice(room)
    if (this.#tail.length > 2 * HALF) this.#tail = this.#tail.slice(-HALF)
  }

  toString(): string {
    const omitted = this.#length - 2 * HALF
    if (omitted <= 0) return this.#head + this.#tail
    // A cut may fall inside a surrogate pair.
    const head = this.#head.replace(/[\ud800-\udbff]$/, '')
    const tail = this.#tail.slice(-HALF).replace(/^[\udc00-\udfff]/, '')
    return `${head}\n[... ${omitted} characters omitted ...]\n${tail}`
  }
}

export function capContent(content: Content): Content {
  if (typeof content === 'string') return capText(content)
  const texts = content.flatMap((item) => (item.type === 'text' ? [item.text] : []))
  if (texts.reduce((length, text) => length + text.length, 0) <= OUTPUT_LIMIT) return content
  return [{ type: 'text', text: capText(texts.join('\n')) }, ...content.filter((item) => item.type !== 'text')]
}

function capText(text: string): string {
  if (text.length <= OUTPUT_LIMIT) return text
  const output = new CappedOutput()
  output.append(text)
  return output.toString()
}
