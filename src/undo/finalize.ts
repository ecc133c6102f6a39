// Makes a pending undo final, as the next prompt does: its messages are deleted, and the model is told how things stand.

import type { Message, Part, PatchPart, SessionInfo, Uncovered } from '../messages/index.ts'
import {
  appliedPatches,
  BelayError,
  beginsTurn,
  hasChangesInEffect,
  isGitPath,
  NO_CHANGES,
  netChanges,
  patchesIn,
  splitAt,
  syntheticMessage,
} from '../messages/index.ts'
import type { Lease, SessionRecord } from '../record/index.ts'
import { MessageReader } from '../record/index.ts'
import { marked, marksBetween, pathsMarked } from './marks.ts'
import { redoneNotice, staysNotice, undoneNotice } from './notice.ts'
import { boundariesOf, earliest, messagesFrom, pendingPaths } from './plan/boundaries.ts'
import { reinstallNotes } from './plan/notes.ts'
import { messagesOfUndo } from './plan/reach.ts'
import { changedPaths } from './plan/report.ts'
import type { Summaries } from './summary.ts'
import { rewriteMessages } from './summary.ts'

export function needsFinalizing({ info, undoneToTell, redoneToTell, marks, journal }: SessionRecord): boolean {
  return [info.revert, undoneToTell, redoneToTell, marks, journal].some(Boolean)
}

export async function finalizeRevert(lease: Lease, summaries: Summaries): Promise<void> {
  const { record } = lease
  if (!record.info.revert && !record.undoneToTell && !record.redoneToTell) return
  await lease.catchUp()
  const reader = new MessageReader(lease.store, lease.sessionId)
  // The turn before the undo takes over the patches that stay.
  const messages = await reader.withTurnBefore(
    await messagesOfUndo(reader, record.info.revert, record.pendingUndo?.undone),
  )
  await rewriteMessages(lease, messages, afterFinalizing(messages, record), summaries, (stored) => {
    const { reverts, pendingUndo, undoneToTell, redoneToTell, ...rest } = stored
    const { revert, ...info } = stored.info
    return { ...rest, info: { ...info, summary: NO_CHANGES } }
  })
}

/** Refuses a compaction during a pending undo, since it would make that undo final. */
export function assertNoRevert({ revert }: SessionInfo): void {
  if (revert)
    throw new BelayError('revert-pending', 'A revert is pending. Send a prompt or unrevert, and then compact.')
}

/** The messages, with what the pending revert has taken back marked on their patches. */
export function withPendingMarks(messages: readonly Message[], record: SessionRecord): Message[] {
  return marked(messages, marksBetween({}, pendingPaths(record, messages)))
}

/** The paths of the changes in `messages`, a part of `all`, that are undone without the model having been told. */
export function undoneUntold(messages: readonly Message[], all: readonly Message[], record: SessionRecord): string[] {
  return [
    ...new Set([...(record.undoneToTell ?? []), ...pathsMarked(messages, marksBetween({}, pendingPaths(record, all)))]),
  ]
}

/** The messages as the next prompt would find them. */
export function afterFinalizing(original: readonly Message[], record: SessionRecord): Message[] {
  const { files, conversation } = boundariesOf(record.info.revert)
  const messages = withGitStays(withPendingMarks(original, record), record)
  const { kept, undone: cut } = conversation ? splitAt(messages, conversation) : { kept: messages, undone: [] }

  const affected = messagesFrom(messages, earliest(messages, [files, conversation]))
  const unwatched = patchesIn(affected).flatMap(({ unwatched = [] }) => unwatched)
  const notice = [
    undoneNotice(undoneUntold(kept, original, record)),
    redoneNotice(record.redoneToTell ?? []),
    staysNotice(affected, cut.length > 0, record.info.revert?.skipped ?? []),
    ...reinstallNotes(netChanges(record.reverts?.flat() ?? []), unwatched),
  ].filter(Boolean)

  const staying = patchesIn(cut)
    .filter(hasChangesInEffect)
    .map((patch): PatchPart => ({ ...patch, calls: [] }))
  return withSurvivingPatches(
    kept,
    staying,
    notice.length > 0 ? syntheticMessage(notice.join('\n')) : undefined,
    cut[0]?.id,
  )
}

/** The patches of deleted messages that are still in effect go to the last kept turn, so that a later undo finds them. */
function withSurvivingPatches(
  kept: Message[],
  staying: PatchPart[],
  notice: Message | undefined,
  firstCut: string | undefined,
): Message[] {
  const lastKept = kept.findLast((message) => message.role === 'assistant' || beginsTurn(message))
  const told = notice ? [notice] : []
  if (staying.length === 0) return [...kept, ...told]
  if (lastKept)
    return [
      ...kept.map((message) =>
        message === lastKept ? { ...lastKept, parts: [...lastKept.parts, ...staying] } : message,
      ),
      ...told,
    ]
  // No turn is left, so the notice becomes one, unless there is nothing that a later undo could take back.
  if (!notice || changedPaths(appliedPatches([{ ...notice, parts: staying }])).length === 0) return [...kept, ...told]
  const parts = [...notice.parts, ...staying.map((patch) => ({ ...patch, movedFrom: patch.movedFrom ?? firstCut }))]
  return [...kept, { ...notice, parts, outcome: { status: 'completed' } }]
}

/** What an undo left of git's state becomes an uncovered change of its patch, so that later reports name it too. */
function withGitStays(messages: Message[], { pendingUndo }: SessionRecord): Message[] {
  if (!pendingUndo?.gitStays.length) return messages
  const isUndoneGit = ({ id }: Part): boolean => pendingUndo.undone[id]?.some(isGitPath) === true
  const last = patchesIn(messages).findLast(isUndoneGit)
  const uncovered = pendingUndo.gitStays.map(({ path, message }): Uncovered => ({ path, reason: 'git', message }))
  const add = (part: Part): Part =>
    last && part === last ? { ...last, uncovered: [...last.uncovered, ...uncovered] } : part
  return messages.map((message) =>
    last && message.parts.includes(last) ? { ...message, parts: message.parts.map(add) } : message,
  )
}
