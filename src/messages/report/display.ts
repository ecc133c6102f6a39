import type { PromptInput } from '../session.ts'

export function stringAt(value: unknown, key: string): string | undefined {
  const found: unknown = value instanceof Object ? Reflect.get(value, key) : undefined
  return typeof found === 'string' ? found : undefined
}

/** A call's most telling argument, or else all of them. */
export function subjectOf(args: unknown): string {
  const subject = ['command', 'pattern', 'path', 'prompt', 'url', 'id'].map((key) => stringAt(args, key)).find(Boolean)
  return subject ?? (JSON.stringify(args) ?? '').replace(/^\{\}$/, '')
}

/** The text of a prompt, with a placeholder for each file. */
export function promptText(input: PromptInput): string {
  if (typeof input === 'string') return input
  return input.map((part) => (part.type === 'text' ? part.text : `[${part.filename ?? part.mediaType}]`)).join('\n')
}
