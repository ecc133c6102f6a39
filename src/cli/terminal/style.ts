import { styleText } from 'node:util'

type Colour = 'red' | 'green' | 'yellow' | 'blue' | 'magenta' | 'cyan'
export type Style = Colour | 'bold' | 'dim' | 'italic' | 'underline' | 'strikethrough' | 'inverse'

/** Whether standard output is a terminal whose cursor can be moved. */
export function hasScreen(): boolean {
  return process.stdout.isTTY === true && process.env.TERM !== 'dumb'
}

export function hasColour(): boolean {
  return hasScreen() && !process.env.NO_COLOR
}

export function style(name: Style, text: string): string {
  return hasColour() ? styleText(name, text, { validateStream: false }) : text
}
