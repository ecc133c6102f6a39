import type { OnConflict, Uncovered, UndoRow } from '../../messages/index.ts'
import { undoRows } from '../../messages/index.ts'
import { style } from '../terminal/index.ts'
import type { UndoPlan } from '../undo.ts'
import { oneLine } from './calls.ts'
import { count, fileName, row } from './words.ts'

const LISTED = 20

const TITLES = { undo: { done: 'Undone', 'dry-run': 'Would undo' }, redo: { done: 'Redone', 'dry-run': 'Would redo' } }
const CONFLICTS = { skip: 'skipped', overwrite: 'overwrote', undecided: 'conflict' }

/** What became of each file, or would. A dry run lists them all. */
export function undoLines(plan: UndoPlan, run: 'done' | 'dry-run', onConflict?: OnConflict): string[] {
  const { merged, conflicts, uncovered } = plan.preview
  const all = undoRows(plan.preview)
  const rowsOf = (fate: UndoRow['fate']): string[] => {
    const paths = all.flatMap((each) => (each.fate === fate && each.path) || [])
    const listed = (run === 'done' ? paths.slice(0, LISTED) : paths).map(fileName)
    const more = paths.length > listed.length ? [`… and ${paths.length - listed.length} more`] : []
    return [...listed, ...more].map((subject) => row(fate, subject))
  }
  const later = plan.turns > 1 ? ` (and ${count(plan.turns - 1, 'later turn')})` : ''
  const rows = [
    ...(['restored', 'redone', 'deleted'] as const).flatMap(rowsOf),
    ...merged.map((path) => row('merged', `${fileName(path)} ${style('dim', '(later changes stay)')}`)),
    ...conflicts.map((path) => style('yellow', row(CONFLICTS[onConflict ?? 'undecided'], fileName(path)))),
  ]
  return [
    `${style('green', `${TITLES[plan.direction][run]}:`)} ${oneLine(plan.prompt)}${later}`,
    ...(rows.length > 0 ? rows : [style('dim', '  Only the conversation; no file changes.')]),
    ...uncoveredLines(uncovered),
  ]
}

export function conflictLines({ direction, preview }: UndoPlan): string[] {
  return [
    style('yellow', `Nothing was changed. Later changes are in the way of the ${direction} in:`),
    ...preview.conflicts.map((path) => `  ${fileName(path)}`),
  ]
}

export function uncoveredLines(uncovered: readonly Uncovered[]): string[] {
  const messages = [...new Set(uncovered.map(({ message }) => `  ${fileName(message)}`))]
  return messages.length > 0 ? [style('yellow', 'Not covered by undo:'), ...messages] : []
}

export function pendingUndo(turns: number): string {
  return `An undo of ${count(turns, 'turn')} is pending.`
}

export function diskLine({ before, after }: { before: number; after: number }): string {
  return `Freed ${size(Math.max(before - after, 0))}. Snapshots now take ${size(after)}.`
}

function size(bytes: number): string {
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}
