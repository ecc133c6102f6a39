// How a report of an undo is laid out. The terminal and the page both show these rows, and work nothing out themselves.
import { isGitPath } from '../changes/git.ts'
import { groupByFolder } from './folders.ts'
import type { ConflictHunk, RevertPreview, Stay } from './undo.ts'

export interface UndoRow {
  fate:
    | 'conflict'
    | 'overwritten'
    | 'stays'
    | 'git'
    | 'ended'
    | 'undone'
    | 'merged'
    | 'reapplied'
    | 'restored'
    | 'redone'
    | 'deleted'
  /** Absent where the row is not about one file. Its `note` then says all. */
  path?: string
  /** Present where the row stands for this many files with one fate. Its `path` is then their folder. */
  count?: number
  /** A full sentence. */
  note?: string
  /** It changed while a command ran, so it may be someone else's work. */
  doubtful?: true
  hunks?: ConflictHunk[]
}

const EFFECT_FATES = { 'background-command': 'ended', undo: 'undone', redo: 'redone' } as const

/** What to say, once, of the doubtful rows. */
export const DOUBTFUL_NOTE = "changed while a command ran, so it may be someone else's work"

/** "Undone", "Partly undone", "Would redo" and so on. */
export function undoHeadline({ direction, complete }: RevertPreview, when: 'preview' | 'done'): string {
  if (when === 'preview') return `Would ${complete ? '' : 'partly '}${direction}`
  if (direction === 'undo') return complete ? 'Undone' : 'Partly undone'
  return complete ? 'Redone' : 'Partly redone'
}

/** The rows of a report, with those that need attention first. A crowded folder is one row, unless it is in `opened`. */
export function undoRows(report: RevertPreview, opened: readonly string[] = []): UndoRow[] {
  return groupByFolder(rowForEach(report), {
    pathOf: ({ path, hunks }) => (hunks ? undefined : path),
    kindOf: ({ fate, doubtful, path = '', note = '' }) => `${fate} ${doubtful} ${note.replace(path, '')}`,
    opened,
  }).map(({ item, items: { length: count }, folder }) => {
    if (!folder) return item
    const each = (_: string, at: number): string => `${at === 0 ? 'Each' : 'each'} of ${count} files in ${folder}/`
    return { ...item, path: folder, count, ...(item.note && { note: item.note.replace(item.path ?? '', each) }) }
  })
}

/** Whether the report tells the person that naming a path takes it back. A front end then says how to do that. */
export function offersNaming(report: RevertPreview): boolean {
  return pathsToName(report).length > 0
}

/** The paths that stay because they may be someone else's work, and that go back if they are named in `paths`. */
export function pathsToName({ stays, unclaimed }: RevertPreview): string[] {
  const isOffered = ({ reason }: Stay): boolean =>
    ['background', 'only-copy', 'other-session', 'app-command'].includes(reason)
  const staying = stays.filter(isOffered).flatMap(({ path }) => path ?? [])
  return [...new Set([...staying, ...unclaimed.filter((path) => !isGitPath(path))])]
}

function rowForEach(report: RevertPreview): UndoRow[] {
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
    ...report.effects.map(({ kind, message }): UndoRow => ({ fate: EFFECT_FATES[kind], note: message })),
    ...report.merged.map((path) =>
      fileRow(reapplied?.has(path) ? 'reapplied' : 'merged', path, 'Later changes to it are kept.'),
    ),
    ...report.restored.map((path) => fileRow(fateOf(path), path)),
  ]
}

/** What to say where a report has no rows. It claims no more than was watched. */
export function noRowsText({ notes, unclaimed }: RevertPreview, isFilesOnly = false): string {
  if (unclaimed.length > 0) return 'No change by the agent was seen in the places that were watched.'
  if (notes.length > 0) return 'No change was seen in the places that were watched.'
  return isFilesOnly ? 'No file changes.' : 'Only the conversation; no file changes.'
}
