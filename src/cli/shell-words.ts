// Words as a shell quotes them. Nothing is expanded.
import { UsageError } from './exit.ts'

/** Splits at spaces, apart from those that are quoted or follow a backslash. */
export function wordsOf(text: string): string[] {
  const word = /(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s"'\\])+/gs
  if (text.replace(word, '').trim()) throw new UsageError('A quote is not closed.')
  const unquote = (_: string, double?: string, single?: string, escaped?: string): string =>
    double?.replace(/\\(["\\$`])/g, '$1') ?? single ?? escaped ?? ''
  return (text.match(word) ?? []).map((each) => each.replace(/"((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)/gs, unquote))
}

/** The command as it could be typed. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ')
}
