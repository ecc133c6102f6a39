import type { PromptInput } from '../../messages/index.ts'
import { clean, type Output, style } from '../terminal/index.ts'

export function promptText(input: PromptInput): string {
  if (typeof input === 'string') return input
  return input.map((part) => (part.type === 'text' ? part.text : `[${part.filename ?? part.mediaType}]`)).join('\n')
}

/** Shows a prompt in the transcript. */
export function printPrompt(output: Output, prompt: string): void {
  output.gap()
  output.print(`${style('cyan', '›')} ${style('bold', clean(prompt).trimEnd().replaceAll('\n', '\n  '))}`)
  output.gap()
}

export function notSent(prompt: string): string {
  return `${style('dim', 'Not sent:')} ${clean(prompt).trimEnd().replaceAll('\n', '\n  ')}`
}
