// How a report of an undo is laid out. The terminal and the page both show these rows, and work nothing out themselves.
import type { ConflictHunk, RevertPreview } from './undo.ts'

export interface UndoRow {
  fate:
    | 'conflict'
    | 'overwritten'
    | 'stays'
    | 'git'
    | 'ended'
    | 'merged'
    | 'reapplied'
    | 'restored'
    | 'redone'
    | 'deleted'
  /** Absent where the row is not about one file. Its `note` then says all. */
  path?: string
  /** A full sentence. */
  note?: string
  /** It changed while a command ran, so it may be someone else's work. */
  doubtful?: true
  hunks?: ConflictHunk[]
}

/** What to say, once, of the doubtful rows. */
export const DOUBTFUL_NOTE = "changed while a command ran, so it may be someone else's work"

/** "Undone", "Partly undone", "Would redo" and so on. */
export function undoHeadline({ direction, complete }: RevertPreview, when: 'preview' | 'done'): string {
  if (when === 'preview') return `Would ${complete ? '' : 'partly '}${direction}`
  if (direction === 'undo') return complete ? 'Undone' : 'Partly undone'
  return complete ? 'Redone' : 'Partly redone'
}

/** The rows of a report, with those that need attention first. */
export function undoRows(report: RevertPreview): UndoRow[] {
  const [deleted, reapplied, doubtful] = [report.deleted, report.reapplied, report.doubtful].map(
    (paths) => new Set(paths),
  )
  const fileRow = (fate: UndoRow['fate'], path: string, note?: string): UndoRow => ({
    fate,
    path,
    ...(note && { note }),
    ...(doubtful?.has(path) && { doubtful: true }),
  })
  const fateOf = (path: string): UndoRow['fate'] => {
    if (deleted?.has(path)) return 'deleted'
    return reapplied?.has(path) ? 'reapplied' : report.direction === 'undo' ? 'restored' : 'redone'
  }
  return [
    ...report.conflictDetails.flatMap(({ path, message, hunks, resolution }) =>
      resolution === 'skip'
        ? []
        : { ...fileRow(resolution ? 'overwritten' : 'conflict', path, message), ...(hunks && { hunks }) },
    ),
    ...report.stays.map(({ path, message }): UndoRow => ({ fate: 'stays', ...(path && { path }), note: message })),
    ...report.git.flatMap(({ outcome, message, doubtful }): UndoRow[] =>
      outcome === 'stays' ? [] : [{ fate: 'git', note: message, ...(doubtful && { doubtful }) }],
    ),
    ...report.effects.map(({ message }): UndoRow => ({ fate: 'ended', note: message })),
    ...report.merged.map((path) =>
      fileRow(reapplied?.has(path) ? 'reapplied' : 'merged', path, 'Later changes to it are kept.'),
    ),
    ...report.restored.map((path) => fileRow(fateOf(path), path)),
  ]
}

/** What to say where a report has no rows. It claims no more than was watched. */
export function noRowsText({ notes }: RevertPreview, isFilesOnly = false): string {
  if (notes.length > 0) return 'No change was seen in the places that were watched.'
  return isFilesOnly ? 'No file changes.' : 'Only the conversation; no file changes.'
}
