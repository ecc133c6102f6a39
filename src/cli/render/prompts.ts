import { type Message, partsOf, textOf } from '../../messages/index.ts'
import { clean, type Output, style } from '../terminal/index.ts'
import { oneLine } from './words.ts'

/** Shows a prompt in the transcript. */
export function printPrompt(output: Output, prompt: string): void {
  output.gap()
  output.print(`${style('cyan', '›')} ${style('bold', clean(prompt).trimEnd().replaceAll('\n', '\n  '))}`)
  output.gap()
}

export function notSent(prompt: string): string {
  return `${style('dim', 'Not sent:')} ${clean(prompt).trimEnd().replaceAll('\n', '\n  ')}`
}

/** Whether Belay wrote a turn's prompt. Such a turn holds the changes that outlived an undo of the first turn's conversation. */
export function isNotice(prompt: Message): boolean {
  const texts = partsOf(prompt, 'text')
  return texts.length > 0 && texts.every(({ synthetic }) => synthetic)
}

/** A turn's prompt on one line. */
export function promptLine(prompt: Message): string {
  return isNotice(prompt) ? '[changes kept from an undone conversation]' : oneLine(textOf(prompt))
}
