import type { Message, PatchPart, RevertMark, RevertPreview, Uncovered } from '../messages/index.ts'
import { appliedPatches, BelayError, boundaryOf, checkOneOf, splitAt } from '../messages/index.ts'
import type { Steps } from './kinds/index.ts'
import type { ChangeKind, UndoRequest } from './kinds/kind.ts'

/** Where a revert begins, and what lies beyond that point. */
export interface Boundary {
  mark: RevertMark
  /** The messages whose changes go back. */
  undone: Message[]
  patches: PatchPart[]
}

export function findBoundary(messages: readonly Message[], target: RevertMark): Boundary {
  if (typeof target.messageId !== 'string') {
    throw new BelayError('invalid-input', 'Say where to revert to, as in revert({ messageId: run.messageId }).')
  }
  const only = target.only === undefined ? undefined : checkOneOf('only', target.only, ['files', 'conversation'])
  const mark = { ...boundaryOf(messages, target), ...(only && { only }) }
  const undone = only === 'conversation' ? [] : splitAt(messages, mark).undone
  return { mark, undone, patches: appliedPatches(undone) }
}

/** Asks each kind of change for its step, and joins their reports into one. It changes nothing. */
export async function planSteps(
  kinds: readonly ChangeKind<Steps>[],
  request: UndoRequest,
): Promise<{ steps: Steps; report: RevertPreview }> {
  if (request.onConflict !== undefined) checkOneOf('onConflict', request.onConflict, ['skip', 'overwrite'])
  const steps: Steps = { changes: [], overwritten: [] }
  const report = {
    restored: [],
    deleted: [],
    merged: [],
    conflicts: [],
    uncovered: request.patches.flatMap(uncoveredBy),
  }
  for (const kind of kinds) {
    const planned = await kind.plan(request)
    Object.assign(steps, planned.step)
    Object.assign(report, planned.report)
  }
  return { steps, report }
}

function uncoveredBy({ uncovered, incomplete }: PatchPart): Uncovered[] {
  const message = 'A call ignored its stop. What it changed after it was abandoned is not recorded.'
  return incomplete ? [...uncovered, { reason: 'abandoned', message }] : uncovered
}
