import type { ReactNode } from 'react'
import type { UndoRow } from '../../belay.ts'
import { hunkRows } from '../../state/diff.ts'
import { revealed } from '../../state/format.ts'
import { DiffTable } from '../conversation/diff-view.tsx'

const FATES: Record<UndoRow['fate'], string> = {
  conflict: 'Conflict',
  stays: 'Stays',
  overwritten: 'Overwritten',
  git: 'Git',
  ended: 'Ended',
  reapplied: 'Applied again',
  merged: 'Merged',
  restored: 'Restored',
  redone: 'Redone',
  deleted: 'Deleted',
}

export function ReportRow({ row, checkbox }: { row: UndoRow; checkbox: ReactNode }): ReactNode {
  const { path, fate, note = '', doubtful, hunks = [] } = row
  return (
    <li>
      {checkbox}
      {path === undefined ? <span>{revealed(note)}</span> : <code>{revealed(path)}</code>}{' '}
      <span className="tags">
        {doubtful && <span className="tag">Doubtful</span>}
        {doubtful && ' '}
        <span className="tag" data-fate={fate}>
          {FATES[fate]}
        </span>
      </span>
      {path !== undefined && note && <small>{revealed(note)}</small>}
      {hunks.length > 0 && <DiffTable rows={hunkRows(hunks)} />}
    </li>
  )
}
