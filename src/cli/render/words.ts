import { count as countForPeople, folderLabel, type Grouped, visible } from '../../messages/index.ts'
import { clean, hasScreen, wrap } from '../terminal/index.ts'

export const LINE_LIMIT = 300

/** What comes before a command's name where the person is typing. */
export type Prefix = `belay ${string}` | '/'

/** As in "1,200 files". In a pipe it is "1200 files", which a script can read as a number. */
export function count(amount: number, noun: string): string {
  const text = countForPeople(amount, noun)
  return hasScreen() ? text : text.replaceAll(',', '')
}

/** Anyone's text, as one clean line of bounded length. */
export function oneLine(text: string): string {
  return shorten(clean(text).trim().replace(/\s+/g, ' '))
}

/** Cuts a long line, but never inside a character. */
export function shorten(line: string, limit = LINE_LIMIT): string {
  return line.length > limit ? `${line.slice(0, limit).replace(/[\ud800-\udbff]$/, '')}…` : line
}

/** A file's name on one line, with nothing hidden. */
export function fileName(path: string): string {
  return visible(path).replaceAll('\n', '\\n').replaceAll('\t', '\\t')
}

/** The label of a folded folder, or else the name of the one file at `path`. */
export function groupName({ folder, items }: Grouped<unknown>, path: string): string {
  return fileName(folder ? folderLabel(folder, items.length) : path)
}

export function row(fate: string, subject: string): string {
  return `  ${fate.padEnd(9)} ${subject}`
}

/** A row whose text may be longer than the screen is wide. */
export function wrappedRow(fate: string, text: string): string {
  return hanging(row(fate, ''), text)
}

/** `text` after `lead`. On a screen, its later rows are indented as far as the first. */
export function hanging(lead: string, text: string): string {
  if (!hasScreen()) return lead + text
  const columns = Math.max((process.stdout.columns || 80) - 1 - lead.length, 20)
  return lead + wrap(text, columns).join(`\n${' '.repeat(lead.length)}`)
}

/** As in "2025-01-31 14:05", in local time. The Swedish locale is used because it writes that form. */
export function timeOf(at: number): string {
  return new Date(at).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' })
}
