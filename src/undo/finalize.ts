// Makes a pending undo final, as the next prompt does: its messages are deleted, and the model is told how things stand.

import type { EffectPart, Message, Part, PatchPart, SessionInfo, Uncovered } from '../messages/index.ts'
import {
  appliedPatches,
  BelayError,
  beginsTurn,
  effectsIn,
  hasChangesInEffect,
  isGitPath,
  NO_CHANGES,
  netChanges,
  patchesIn,
  splitAt,
  syntheticMessage,
} from '../messages/index.ts'
import type { Lease, SessionRecord } from '../record/index.ts'
import { MessageReader, titleOf } from '../record/index.ts'
import { changedPaths } from './changed-paths.ts'
import { effectsNotice, stayingEffects, tellsOfEarlierCalls } from './effects/notice.ts'
import { asTold, isUntold, settled, withStates, withStatesOf } from './effects/states.ts'
import { marked, marksBetween, pathsMarked } from './marks.ts'
import { redoneNotice, staysNotice, undoneNotice } from './notice.ts'
import { boundariesOf, earliest, messagesFrom, pendingPaths } from './plan/boundaries.ts'
import { reinstallNotes } from './plan/notes.ts'
import { messagesOfUndo } from './plan/reach.ts'
import type { Summaries } from './summary.ts'
import { rewriteMessages } from './summary.ts'

export function needsFinalizing(record: SessionRecord): boolean {
  const { info, undoneToTell, redoneToTell, marks, journal } = record
  return [info.revert, undoneToTell, redoneToTell, marks, journal].some(Boolean) || untoldEffects(record).length > 0
}

function untoldEffects({ effects = {} }: SessionRecord): string[] {
  return Object.entries(effects).flatMap(([id, state]) => (isUntold(state) ? id : []))
}

export async function finalizeRevert(lease: Lease, summaries: Summaries): Promise<void> {
  const { record } = lease
  const untold = untoldEffects(record)
  if (!record.info.revert && !record.undoneToTell && !record.redoneToTell && untold.length === 0) return
  await lease.catchUp()
  const reader = new MessageReader(lease.store, lease.sessionId)
  // The turn before the undo takes over the patches that stay.
  const reached = await reader.withTurnBefore(
    await messagesOfUndo(reader, record.info.revert, record.pendingUndo?.undone),
  )
  // The whole conversation is read only if the model has to be told of a call from before those turns.
  const near = new Set(effectsIn(reached).map(({ id }) => id))
  const toTell = tellsOfEarlierCalls(reached) ? Object.keys(record.effects ?? {}) : untold
  const messages = toTell.every((id) => near.has(id)) ? reached : await reader.all()
  const final = afterFinalizing(messages, record)
  const left = effectsIn(final)
  const seen = new Set([...near, ...toTell])
  const undoneTitle = titleOfDeleted(messages, final)
  await rewriteMessages(lease, messages, final, summaries, (stored) => {
    const { reverts, pendingUndo, undoneToTell, redoneToTell, ...rest } = stored
    const { revert, ...info } = stored.info
    // A relative may have moved an effect on since it was read here, and that is then still to be told.
    const others = Object.entries(settled(stored.effects)).filter(([id]) => !seen.has(id))
    const told = {
      ...Object.fromEntries(others),
      ...asTold(
        record.effects,
        left.filter(({ id }) => seen.has(id)),
      ),
    }
    const title = info.title === undoneTitle ? '' : info.title
    const known = withStates({ ...rest, info: { ...info, title, summary: NO_CHANGES } }, told)
    return withStatesOf(known, stored, ({ id, round }) => round > (record.effects?.[id]?.round ?? 0))
  })
}

/** The title that the first prompt gave, if that prompt is deleted. It may have been undone because it held a secret. */
function titleOfDeleted(messages: readonly Message[], final: readonly Message[]): string | undefined {
  const isTyped = (part: Part): boolean => part.type === 'text' && !part.synthetic
  const first = messages.find(({ role, parts }) => role === 'user' && parts.some(isTyped))
  return first && !final.some(({ id }) => id === first.id) ? titleOf(first) : undefined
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
  const effects = stayingEffects(cut, record)
  const notice = [
    effectsNotice(kept, cut, record),
    undoneNotice(undoneUntold(kept, original, record)),
    redoneNotice(record.redoneToTell ?? []),
    staysNotice(affected, cut.length > 0, record.info.revert?.skipped ?? []),
    ...reinstallNotes(netChanges(record.reverts?.flat() ?? []), unwatched),
  ].filter(Boolean)

  const staying = [...patchesIn(cut).filter(hasChangesInEffect), ...effects].map((part) => ({ ...part, calls: [] }))
  return withSurvivors(kept, staying, notice.length > 0 ? syntheticMessage(notice.join('\n')) : undefined, cut[0]?.id)
}

/** The patches and effects of deleted messages that are still in effect go to the last kept turn, so that a later undo finds them. */
function withSurvivors(
  kept: Message[],
  staying: (PatchPart | EffectPart)[],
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
  const canUndo = (left: Message[]): boolean =>
    changedPaths(appliedPatches(left)).length > 0 || effectsIn(left).some(({ undo }) => undo)
  if (!notice || !canUndo([{ ...notice, parts: staying }])) return [...kept, ...told]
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
