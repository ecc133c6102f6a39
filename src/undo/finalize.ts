// Makes a pending undo final, as the next prompt does: its messages are deleted, and the model is told how things stand.

import type { Message, Part, PatchPart, SessionInfo, Uncovered } from '../messages/index.ts'
import {
  appliedPatches,
  BelayError,
  beginsTurn,
  changesFile,
  isGitPath,
  NO_CHANGES,
  netChanges,
  patchesIn,
  splitAt,
  syntheticMessage,
  uncoveredIn,
  withOnly,
  withoutPaths,
} from '../messages/index.ts'
import type { Lease, SessionRecord } from '../record/index.ts'
import { listOf } from './errors.ts'
import { marked, marksBetween } from './marks.ts'
import { boundariesOf, earliest, messagesFrom, pendingPaths } from './plan/boundaries.ts'
import { changedPaths, reinstallNotes } from './plan/report.ts'
import type { Summaries } from './summary.ts'
import { rewriteMessages } from './summary.ts'

const MAX_NAMED = 50

export function needsFinalizing({ info, undoneToTell, marks, journal }: SessionRecord): boolean {
  return [info.revert, undoneToTell, marks, journal].some(Boolean)
}

export async function finalizeRevert(lease: Lease, summaries: Summaries): Promise<void> {
  const { record } = lease
  if (!record.info.revert && !record.undoneToTell) return
  await lease.catchUp()
  const messages = await lease.store.messages(lease.sessionId)
  await rewriteMessages(lease, messages, afterFinalizing(messages, record), summaries, (stored) => {
    const {
      reverts: _,
      pendingUndo: __,
      undoneToTell: ___,
      info: { revert: ____, ...info },
      ...rest
    } = stored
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

/** The messages as the next prompt would find them. */
export function afterFinalizing(original: readonly Message[], record: SessionRecord): Message[] {
  const { files, conversation } = boundariesOf(record.info.revert)
  const messages = withGitStays(withPendingMarks(original, record), record)
  const { kept, undone: cut } = conversation ? splitAt(messages, conversation) : { kept: messages, undone: [] }

  const pending = pendingPaths(record, original)
  const takenBack = patchesIn(kept).map((patch) => {
    const paths = new Set(pending[patch.id])
    return withOnly(patch, (path) => paths.has(path))
  })
  const affected = messagesFrom(messages, earliest(messages, [files, conversation]))
  const unwatched = patchesIn(affected).flatMap(({ unwatched = [] }) => unwatched)
  const notice = [
    undoneNotice([...new Set([...(record.undoneToTell ?? []), ...changedPaths(takenBack)])]),
    staysNotice(affected, cut.length > 0),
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

/** A folder that stays only because someone else's file is in it does not count. */
function hasChangesInEffect(patch: PatchPart): boolean {
  if (patch.uncovered.length > 0 || patch.incomplete) return true
  const { changes, outside = [], git = [] } = withoutPaths(patch, patch.undone)
  return !patch.reverted && (git.length > 0 || [...changes, ...outside].some(patch.undone ? changesFile : () => true))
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

function undoneNotice(paths: readonly string[]): string {
  const [files, repositories] = [paths.filter((path) => !isGitPath(path)), paths.filter(isGitPath)]
  return [
    files.length > 0 &&
      `The user has undone your recent changes to these files, so they are reverted: ${named(files)}. Read them again before you rely on them.`,
    repositories.length > 0 &&
      `The user has undone your recent changes to git's state in ${named(repositories)}. Check it before you rely on it.`,
  ]
    .filter(Boolean)
    .join('\n')
}

function staysNotice(affected: readonly Message[], wasCut: boolean): string {
  const patches = appliedPatches(affected).filter((patch) => hasChangesInEffect({ ...patch, uncovered: [] }))
  const paths = changedPaths(patches)
  const others = uncoveredIn(affected).map(({ message }) => `- ${message}`)
  if (paths.length + others.length === 0) return ''
  return [
    wasCut
      ? 'The user has undone some of your work, and it is no longer in this conversation. These changes from it were not taken back:'
      : 'These changes of yours were not taken back:',
    ...(paths.length > 0 ? [`- These paths are still as you left them: ${named(paths)}.`] : []),
    ...others.slice(0, MAX_NAMED),
    ...(others.length > MAX_NAMED ? [`- And ${others.length - MAX_NAMED} more.`] : []),
  ].join('\n')
}

function named(paths: readonly string[]): string {
  return listOf(
    paths.map((path) => JSON.stringify(path)),
    MAX_NAMED,
  )
}
