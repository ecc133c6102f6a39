import { clip, widthOf } from './layout.ts'
import { style } from './style.ts'

export interface ListRow {
  label: string
  detail?: string | undefined
}

/** The rows of a list around the highlighted item, with the details in a column. Arrows mark where the list goes on. */
export function listRows<Item>(
  items: readonly Item[],
  highlighted: number,
  { rows, columns }: { rows: number; columns: number },
  rowOf: (item: Item) => ListRow,
): string[] {
  const first = Math.max(Math.min(highlighted - Math.floor(rows / 2), items.length - rows), 0)
  const shown = items.slice(first, first + rows).map(rowOf)
  const widest = (texts: string[]): number => Math.max(...texts.map((text) => widthOf(text)))
  const details = Math.min(widest(shown.map(({ detail }) => (detail ? `  ${detail}` : ''))), Math.floor(columns / 2))
  const width = Math.min(widest(shown.map(({ label }) => label)), columns - 2 - details)
  return shown.map(({ label, detail }, row) => {
    const index = first + row
    const cut = clip(label, width)
    const tail = detail ? `${' '.repeat(Math.max(width - widthOf(cut), 0))}  ${style('dim', detail)}` : ''
    const more = row === 0 && index > 0 ? '↑' : row === rows - 1 && index < items.length - 1 ? '↓' : ' '
    const head = index === highlighted ? style('cyan', `❯ ${cut}`) : `${style('dim', more)} ${cut}`
    return clip(head + tail, columns)
  })
}
