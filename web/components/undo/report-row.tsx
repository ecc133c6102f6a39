import type { ReactNode } from 'react'
import { folderLabel, hunkRows, revealed, type UndoRow } from '../../belay.ts'
import { Button } from '../controls/button.tsx'
import { DiffTable } from '../conversation/diff-view.tsx'

const FATES: Record<UndoRow['fate'], string> = {
  conflict: 'Conflict',
  stays: 'Stays',
  overwritten: 'Overwritten',
  git: 'Git',
  ended: 'Ended',
  undone: 'Undone',
  reapplied: 'Applied again',
  merged: 'Merged',
  restored: 'Restored',
  redone: 'Redone',
  deleted: 'Deleted',
}

interface ReportRowProps {
  row: UndoRow
  checkbox: ReactNode
  onOpen(folder: string): void
}

export function ReportRow({ row, checkbox, onOpen }: ReportRowProps): ReactNode {
  const { path, count, fate, note = '', doubtful, hunks = [] } = row
  return (
    <li>
      {checkbox}
      {path === undefined ? (
        <span>{revealed(note)}</span>
      ) : (
        <code>{revealed(count ? folderLabel(path, count) : path)}</code>
      )}{' '}
      <span className="tags">
        {path !== undefined && count && (
          <Button look="quiet" aria-label={`Show the files in ${revealed(path)}`} onClick={() => onOpen(path)}>
            Show files
          </Button>
        )}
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
