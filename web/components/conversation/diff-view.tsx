import { type ReactNode, useMemo, useState } from 'react'
import { count, type DiffRow, diffRows } from '../../belay.ts'
import { Button } from '../controls/button.tsx'
import { Scroller } from '../controls/scroller.tsx'
import { ShowMore } from '../controls/show-more.tsx'
import { ExactText } from './exact-text.tsx'

const PAGE_ROWS = 400
/** A generated file may be one line of megabytes, which a browser takes seconds to lay out. */
const FIRST_COLUMNS = 5_000
const MORE_COLUMNS = 100_000
const SIGNS = { added: '+', removed: '−', context: '', note: '' }

/** With `whole`, no row and no end of a line waits for a click. */
export function DiffView({ patch, whole }: { patch: string; whole?: boolean }): ReactNode {
  const rows = useMemo(() => diffRows(patch), [patch])
  return <DiffTable rows={rows} whole={whole} />
}

export function DiffTable({ rows, whole }: { rows: DiffRow[]; whole?: boolean }): ReactNode {
  const [limit, setLimit] = useState(whole ? Infinity : PAGE_ROWS)
  if (rows.length === 0) return <p className="card-note">No lines changed.</p>
  return (
    <Scroller className="diff" label="Diff">
      <table>
        <tbody>
          {rows.slice(0, limit).map((row, at) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: rows never move
            <Row key={at} row={row} whole={whole} />
          ))}
        </tbody>
      </table>
      <ShowMore left={rows.length - limit} noun="line" onClick={() => setLimit(limit + PAGE_ROWS)} />
    </Scroller>
  )
}

function Row({ row: { kind, text, before, after, ending }, whole }: { row: DiffRow; whole?: boolean }): ReactNode {
  const [limit, setLimit] = useState(whole ? Infinity : FIRST_COLUMNS)
  return (
    <tr className={kind}>
      <td className="gutter">{before}</td>
      <td className="gutter">{after}</td>
      <td className="gutter sign">{SIGNS[kind]}</td>
      <td>
        <ExactText text={text.slice(0, limit)} />
        {text.length > limit && (
          <Button onClick={() => setLimit(limit + MORE_COLUMNS)}>
            … and {count(text.length - limit, 'more character')}
          </Button>
        )}
        {ending && <span className="unseen line-ending">{ending}</span>}
      </td>
    </tr>
  )
}
