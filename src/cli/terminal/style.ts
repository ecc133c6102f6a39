import { styleText } from 'node:util'

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan'

/** Whether standard output is a terminal whose cursor can be moved. */
export function hasScreen(): boolean {
  return process.stdout.isTTY === true && process.env.TERM !== 'dumb'
}

export function style(name: Style, text: string): string {
  return hasScreen() && !process.env.NO_COLOR ? styleText(name, text, { validateStream: false }) : text
}
