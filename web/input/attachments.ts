// The form that attached files have in a prompt.
import type { PromptInput } from '../belay.ts'

/** A file, as the part of a prompt that it is sent as. */
export type Attached = Exclude<PromptInput, string>[number]

/** The name is a JSON string. */
const TEXT_FILE = /^<file name=("(?:[ !#-[\]-\uffff]|\\["\\bfnrt]|\\u[\da-f]{4})*")>\n([\s\S]*)\n<\/file>$/

/** Several providers refuse text as a file part, and all take it as text. */
export function attachedText(filename: string, content: string): Attached {
  return { type: 'text', text: `<file name=${JSON.stringify(filename)}>\n${content}\n</file>` }
}

/** The file that a text part holds, if it was attached and not typed. */
export function textFileOf(text: string): { filename: string; content: string } | undefined {
  const [, name, content = ''] = TEXT_FILE.exec(text) ?? []
  return name === undefined ? undefined : { filename: JSON.parse(name), content }
}

export function attachmentName(part: Attached): string {
  return part.type === 'file' ? (part.filename ?? part.mediaType) : (textFileOf(part.text)?.filename ?? 'text')
}

export function joinPrompt(text: string, files: Attached[]): PromptInput {
  if (files.length === 0) return text
  return text.trim() === '' ? files : [{ type: 'text', text }, ...files]
}

export function splitPrompt(input: PromptInput): { text: string; files: Attached[] } {
  if (typeof input === 'string') return { text: input, files: [] }
  const isTyped = (part: Attached): part is Attached & { type: 'text' } =>
    part.type === 'text' && !textFileOf(part.text)
  const typed = input.filter(isTyped).map(({ text }) => text)
  return { text: typed.join('\n\n'), files: input.filter((part) => !isTyped(part)) }
}
