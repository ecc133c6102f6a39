import { compactionOf, contentText, type Message, type Part, partsOf } from '../../messages/index.ts'
import { inWindow } from '../../model/index.ts'

export const CHARS_PER_TOKEN = 4

/** About what providers charge for an image, in characters. */
const FILE_CHARS = 6_000

/** The size of the next request: the provider's last count, and an estimate for what has been added since. */
export function tokensInWindow(messages: readonly Message[]): number {
  const counted = (message: Message): number => {
    const usage = partsOf(message, 'step-finish')[0]?.usage
    return usage && !usage.incomplete ? usage.inputTokens + usage.outputTokens : 0
  }
  const index = messages.findLastIndex((message) => compactionOf(message) || counted(message) > 0)
  const last = messages[index]
  if (!last || compactionOf(last)) return tokensOf(inWindow(messages))
  return counted(last) + tokensOf([{ ...last, parts: partsOf(last, 'tool') }, ...messages.slice(index + 1)])
}

export function tokensOf(messages: readonly Message[]): number {
  return messages.flatMap(({ parts }) => parts).reduce((sum, part) => sum + charsOf(part), 0) / CHARS_PER_TOKEN
}

function charsOf(part: Part): number {
  if (part.type === 'file') return FILE_CHARS
  if (part.type !== 'tool') return 'text' in part ? part.text.length : 0
  const images = Array.isArray(part.content) ? part.content.filter(({ type }) => type === 'image').length : 0
  return JSON.stringify(part.args).length + contentText(part.content).length + images * FILE_CHARS
}
