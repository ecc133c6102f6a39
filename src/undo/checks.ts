// What is checked of a request for an undo or a redo before anything changes.
import type { RevertOptions, RevertPreview } from '../messages/index.ts'
import { BelayError, unaskedStays } from '../messages/index.ts'
import type { SessionRecord } from '../record/index.ts'
import { nextStep } from './effects/steps.ts'
import { previewStale, RevertConflictError } from './errors.ts'
import { isSameRequest, isToken } from './plan/plan.ts'

/** Whether this is the request that stopped at a compensation. Making it again is a retry. */
export function repeatsUnfinished(record: SessionRecord, direction: 'undo' | 'redo', options: RevertOptions): boolean {
  const { messageId, partId, only, paths, keep, effects, expect } = options
  if (expect !== undefined && expect !== record.unreported?.report.token) return false
  if (!nextStep(record) || record.journal?.why !== direction || only || paths || keep?.length) return false
  const isSamePart = partId === undefined ? !record.info.revert?.partId : partId === record.info.revert?.partId
  return effects !== false && messageId === record.unreported?.request.messageId && isSamePart
}

export function assertAllowed(
  report: RevertPreview,
  { expect, onConflict, strict }: RevertOptions,
  checksFiles: boolean,
): void {
  const { token, conflicts, conflictDetails, direction } = report
  if (expect !== undefined && !isToken(expect)) throw previewStale('That is not the token of a preview.')
  if (expect !== undefined && !(checksFiles ? expect === token : isSameRequest(expect, token))) throw previewStale()
  if (conflicts.length > 0 && !onConflict) throw new RevertConflictError(conflicts, conflictDetails)
  const unasked = strict ? unaskedStays(report) : []
  if (unasked.length === 0) return
  const reasons = unasked.slice(0, 5).map(({ message }) => message)
  const more = unasked.length > reasons.length ? [`And ${unasked.length - reasons.length} more.`] : []
  throw new BelayError(
    'undo-incomplete',
    [`Nothing was changed, as the ${direction} would not be complete.`, ...reasons, ...more].join(' '),
  )
}
