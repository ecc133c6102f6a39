import { type ReactNode, useMemo, useState } from 'react'
import { type DiffRow, diffRows } from '../../state/diff.ts'
import { count, revealed } from '../../state/format.ts'
import { Button } from '../controls/button.tsx'

const PAGE_ROWS = 400
/** A generated file may be one line of megabytes, which a browser takes seconds to lay out. */
const MAX_COLUMNS = 5_000
const SIGNS = { added: '+', removed: '−', context: '', note: '' }

export function DiffView({ patch }: { patch: string }): ReactNode {
  const rows = useMemo(() => diffRows(patch), [patch])
  return <DiffTable rows={rows} />
}

export function DiffTable({ rows }: { rows: DiffRow[] }): ReactNode {
  const [limit, setLimit] = useState(PAGE_ROWS)
  if (rows.length === 0) return <p className="diff-empty">No lines changed.</p>
  return (
    <div className="diff">
      <table>
        <tbody>
          {rows.slice(0, limit).map(({ kind, text, before, after }, at) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: rows never move
            <tr key={at} className={kind}>
              <td className="gutter">{before}</td>
              <td className="gutter">{after}</td>
              <td className="gutter sign">{SIGNS[kind]}</td>
              <td>
                {revealed(text.slice(0, MAX_COLUMNS))}
                {text.length > MAX_COLUMNS && <em> … and {count(text.length - MAX_COLUMNS, 'more character')}</em>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <Button look="quiet" onClick={() => setLimit(limit + PAGE_ROWS)}>
          Show more ({count(rows.length - limit, 'line')} left)
        </Button>
      )}
    </div>
  )
}
