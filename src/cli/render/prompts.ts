import { clean, type Output, style } from '../terminal/index.ts'

/** Shows a prompt in the transcript. */
export function printPrompt(output: Output, prompt: string): void {
  output.gap()
  output.print(`${style('cyan', '›')} ${style('bold', clean(prompt).trimEnd().replaceAll('\n', '\n  '))}`)
  output.gap()
}

export function notSent(prompt: string): string {
  return `${style('dim', 'Not sent:')} ${clean(prompt).trimEnd().replaceAll('\n', '\n  ')}`
}
