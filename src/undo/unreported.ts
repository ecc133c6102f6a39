// An undo's report is stored until it has been returned to a caller, since the process that asked may die first.
import type { InterruptedUndo, Stay } from '../messages/index.ts'
import type { SessionRecord } from '../record/index.ts'

export function withoutUnreported({ unreported: _, ...record }: SessionRecord): SessionRecord {
  return record
}

/** Corrects a planned report for the paths that were left, because someone changed them after the interruption. */
export function withSkipped(undo: InterruptedUndo, skipped: readonly string[]): InterruptedUndo {
  if (skipped.length === 0) return undo
  const { report } = undo
  const left = new Set(skipped)
  const isDone = (path: string): boolean => !left.has(path)
  const stays = skipped.map(
    (path): Stay => ({
      path,
      reason: 'conflict',
      message: `${path} was changed while the ${report.direction} was interrupted. That change stays.`,
    }),
  )
  const corrected = {
    ...report,
    complete: false,
    restored: report.restored.filter(isDone),
    deleted: report.deleted.filter(isDone),
    merged: report.merged.filter(isDone),
    reapplied: report.reapplied.filter(isDone),
    doubtful: report.doubtful.filter(isDone),
    conflicts: report.conflicts.filter(isDone),
    conflictDetails: report.conflictDetails.filter(({ path }) => isDone(path)),
    git: report.git.filter(({ repository, outcome }) => outcome === 'stays' || isDone(repository)),
    stays: [...stays, ...report.stays],
  }
  return { ...undo, report: corrected }
}
