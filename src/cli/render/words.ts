import { visible } from '../terminal/index.ts'

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`
}

/** A file's name on one line, with nothing hidden. */
export function fileName(path: string): string {
  return visible(path).replaceAll('\n', '\\n').replaceAll('\t', '\\t')
}

export function row(fate: string, subject: string): string {
  return `  ${fate.padEnd(9)} ${subject}`
}
