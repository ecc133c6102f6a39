import type { ReactNode } from 'react'
import type { RevertPreview } from '../belay.ts'
import { count, revealed } from '../state/format.ts'

const MAX_ROWS = 300

interface UndoPreviewProps {
  preview: RevertPreview
  /** What becomes of a file that nobody has changed since. */
  fateOf(path: string): 'Restored' | 'Deleted' | 'Redone'
}

export function UndoPreview({
  preview: { conflicts, uncovered, merged, restored },
  fateOf,
}: UndoPreviewProps): ReactNode {
  const all = [
    ...conflicts.map((path) => ({ path, fate: 'Conflict', note: '' })),
    ...uncovered.map(({ path, message }) => ({ path, fate: 'Not covered', note: message })),
    ...merged.map((path) => ({ path, fate: 'Merged', note: 'Later changes to it are kept.' })),
    ...restored.map((path) => ({ path, fate: fateOf(path), note: '' })),
  ]
  // Several calls may have missed the same thing.
  const rows = [...new Map(all.map((row) => [JSON.stringify(row), row]))]
  return (
    <ul className="card preview" aria-label="Preview">
      {rows.length === 0 && <li>No file will change.</li>}
      {rows.slice(0, MAX_ROWS).map(([key, { path, fate, note }]) => (
        <li key={key}>
          {path === undefined ? 'Unrecorded changes' : <code>{revealed(path)}</code>}{' '}
          <span className="tag" data-fate={fate}>
            {fate}
          </span>
          {note && <small>{note}</small>}
        </li>
      ))}
      {rows.length > MAX_ROWS && <li>And {count(rows.length - MAX_ROWS, 'more file')}.</li>}
    </ul>
  )
}
