import { contentText, type Message } from '../../messages/index.ts'

/** How much of a call's arguments or result a summary is written from. */
const EXCERPT_CHARS = 2_000

/** Messages as plain text, which any model takes without the tools or signatures that they were made with. */
export function transcriptOf(messages: readonly Message[]): string {
  const lines = messages.flatMap(({ role, parts }) =>
    parts.flatMap((part) => {
      if (part.type === 'text') return `[${role}] ${part.text}`
      if (part.type === 'file') return `[${role}] (a file: ${part.filename ?? part.mediaType})`
      if (part.type !== 'tool') return []
      return `[call] ${part.name} ${excerpt(JSON.stringify(part.args))}\n[${part.status}] ${excerpt(contentText(part.content))}`
    }),
  )
  return lines.join('\n\n')
}

function excerpt(text: string): string {
  return text.length > EXCERPT_CHARS
    ? `${text.slice(0, EXCERPT_CHARS / 2)} [...] ${text.slice(-EXCERPT_CHARS / 2)}`
    : text
}

/** Cuts out the middle, since the start has the task and the end has the state of the work. */
export function shortened(text: string, length: number): string {
  if (text.length <= length) return text
  return `${text.slice(0, length / 4)}\n[... left out ...]\n${text.slice((-length * 3) / 4)}`
}
