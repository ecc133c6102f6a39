// What an undo or a redo does to each file. The terminal and the page both show these rows.
import type { RevertPreview } from '../patch.ts'

export interface UndoRow {
  fate: 'conflict' | 'not-covered' | 'merged' | 'restored' | 'redone' | 'deleted'
  /** Absent where the row is about a whole call. */
  path?: string
  note?: string
}

/** The rows of a report, with those that need attention first. */
export function undoRows(report: RevertPreview, direction: 'undo' | 'redo'): UndoRow[] {
  const deleted = new Set(report.deleted)
  const fate = direction === 'undo' ? 'restored' : 'redone'
  // Several calls may have missed the same thing.
  const uncovered = new Map(report.uncovered.map(({ path, message }) => [message, path]))
  return [
    ...report.conflicts.map((path): UndoRow => ({ fate: 'conflict', path })),
    ...[...uncovered].map(([note, path]): UndoRow => ({ fate: 'not-covered', path, note })),
    ...report.merged.map((path): UndoRow => ({ fate: 'merged', path, note: 'Later changes to it are kept.' })),
    ...report.restored.map((path): UndoRow => ({ fate: deleted.has(path) ? 'deleted' : fate, path })),
  ]
}
