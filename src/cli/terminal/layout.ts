import wrapAnsi from 'wrap-ansi'

/** A tab's width depends on where it lands, which would put every count of columns off. */
function expandTabs(text: string): string {
  return text.replaceAll('\t', '    ')
}

/** Breaks text into rows between words, keeping its indentation. */
export function wrap(text: string, columns: number): string[] {
  return expandTabs(text)
    .split('\n')
    .flatMap((line) =>
      wrapAnsi(line, columns, { hard: true, trim: false })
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
  const rows = fold(line, columns)
  return rows.length > 1 ? `${fold(line, columns - 1)[0]}…` : (rows[0] ?? '')
}
