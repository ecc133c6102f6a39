import type { ReactNode } from 'react'
import { type RevertPreview, type UndoRow, undoRows } from '../../belay.ts'
import { count, revealed } from '../../state/format.ts'

const MAX_ROWS = 300

const FATES: Record<UndoRow['fate'], string> = {
  conflict: 'Conflict',
  stays: 'Not covered',
  overwritten: 'Overwritten',
  git: 'Git',
  ended: 'Ended',
  reapplied: 'Applied again',
  merged: 'Merged',
  restored: 'Restored',
  redone: 'Redone',
  deleted: 'Deleted',
}

export function UndoPreview({ preview }: { preview: RevertPreview }): ReactNode {
  const rows = undoRows(preview)
  return (
    <ul className="card preview" aria-label="Preview">
      {rows.length === 0 && <li>No file will change.</li>}
      {rows.slice(0, MAX_ROWS).map(({ path, fate, note }) => (
        <li key={`${fate} ${path} ${note}`}>
          {path === undefined ? 'Unrecorded changes' : <code>{revealed(path)}</code>}{' '}
          <span className="tag" data-fate={FATES[fate]}>
            {FATES[fate]}
          </span>
          {note && <small>{note}</small>}
        </li>
      ))}
      {rows.length > MAX_ROWS && <li>And {count(rows.length - MAX_ROWS, 'more file')}.</li>}
    </ul>
  )
}
