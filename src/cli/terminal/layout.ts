import stringWidth from 'string-width'
import wrapAnsi from 'wrap-ansi'

// biome-ignore lint/suspicious/noControlCharactersInRegex: a style's code begins with one
const STYLE_CODES = /\x1b\[\d+m/g
/** Characters that take one column each: ASCII, and the marks that Belay draws with. */
const NARROW = /^[ -~─-╿•…⋮]*$/

/** One short of the real width: terminals disagree on where the cursor is after a full row. */
export function screenColumns(): number {
  return Math.max((process.stdout.columns || 80) - 1, 8)
}

export function screenRows(): number {
  return process.stdout.rows || 24
}

/** How many columns a line takes. Measuring Unicode is slow, and most lines do not need it. */
export function widthOf(line: string): number {
  const text = line.replace(STYLE_CODES, '')
  return NARROW.test(text) ? text.length : stringWidth(text)
}

/** A tab's width depends on where it lands, which would put every count of columns off. */
export function expandTabs(text: string): string {
  return text.replaceAll('\t', '    ')
}

/** Breaks text into rows between words, keeping its indentation. */
export function wrap(text: string, columns: number): string[] {
  return expandTabs(text)
    .split('\n')
    .flatMap((line) =>
      widthOf(line) <= columns
        ? line
        : wrapAnsi(line, columns, { hard: true, trim: false })
            .split('\n')
            .map((row, index) => (index === 0 ? row : row.replace(/^ /, ''))),
    )
}

/** Breaks text into full rows, so that a character's place does not depend on what follows it. */
export function fold(text: string, columns: number): string[] {
  return wrapAnsi(expandTabs(text), columns, { hard: true, trim: false, wordWrap: false }).split('\n')
}

/** Cuts a line to one row. */
export function clip(line: string, columns: number): string {
  if (!/[\t\n]/.test(line) && widthOf(line) <= columns) return line
  const rows = fold(line, columns)
  return rows.length > 1 ? `${fold(line, columns - 1)[0]}…` : (rows[0] ?? '')
}
