// Makes the report of an undo or a redo. Whatever the agent changed and is still changed afterwards must be in its `stays`.

import type { Effect, Message, PatchPart, RevertPreview, Stay, Uncovered, UndonePaths } from '../../messages/index.ts'
import {
  agentsChanges,
  appliedPatches,
  callsIn,
  changesFile,
  isGitPath,
  mayHaveRun,
  netChanges,
  patchesIn,
  pathsOf,
  uncoveredIn,
  withoutPaths,
} from '../../messages/index.ts'
import type { SnapshotTracker } from '../../snapshot/index.ts'
import { changedPaths } from '../changed-paths.ts'
import type { EffectsPlan } from '../effects/plan.ts'
import type { KindPlan } from '../kinds/kind.ts'
import { quoted } from '../wording.ts'
import { notesOf } from './notes.ts'
import { onlyWrittenLate } from './on-request.ts'
import type { Selection } from './selection.ts'

export const UNRECORDED: Uncovered = {
  reason: 'outside-worktree',
  message: 'The session has no worktree, so whatever its tools did to files was not recorded.',
}

const WHY_IT_STAYS: Record<Exclude<Stay['reason'], 'git' | 'effect' | 'uncovered'>, string> = {
  kept: 'stays as it is, since it was not chosen.',
  'conversation-only': 'stays as it is, since only the conversation is undone.',
  conflict: 'stays as it is.',
  outside: 'is outside the worktree, and is taken back only on request.',
  background:
    "stays, since a background command wrote it after its turn had ended, and it may be a person's work. Name it to take it back.",
  'only-copy':
    'stays, since it may be the only copy of something that the same call moved or removed and undo cannot restore. Name it to take it back.',
  'app-command':
    "stays, since one of the app's commands ran at the same time and may have changed it. Name it to take it back.",
  'other-session':
    "stays, since another session's command ran at the same time and may have changed it. Name it to take it back.",
}

interface ReportInput {
  selection: Selection
  planned: Required<KindPlan>
  /** What is undone once the plan is carried out. */
  undone: UndonePaths
  /** The new folders that stay, and that no path in them stands for any longer. */
  emptied: string[]
  gitStays: Stay[]
  /** The background commands that are ended. */
  ending: string[]
  calls: EffectsPlan
  tracker: SnapshotTracker | undefined
}

export function reportOf(input: ReportInput): Omit<RevertPreview, 'token'> {
  const { selection, planned, ending, calls, tracker } = input
  const { direction, messages, takeBack, isRedone } = selection
  const { restored, merged, conflicts, changes } = planned
  const removed = new Set(changes.flatMap(({ path, after }) => (after?.hash ? [] : path)))
  const compared = new Set(takeBack.filter(wasCompared(messages)).flatMap(pathsOf))
  const uncovered = uncoveredIn(messages)
  const unclaimed = unclaimedIn(input)
  const stays = [...staysOf(input), ...input.gitStays, ...uncovered.map(asStay)]
  const isUnrecorded = ranUnrecorded(tracker, messages) && !calls.isAllDeclared
  return {
    direction,
    complete: stays.length + calls.stays.length === 0 && conflicts.every(({ resolution }) => resolution),
    restored,
    deleted: restored.filter((path) => removed.has(path)),
    merged,
    reapplied: direction === 'undo' ? [...restored, ...merged].filter(isRedone).sort() : [],
    conflicts: conflicts.map(({ path }) => path),
    conflictDetails: conflicts,
    doubtful: [...restored, ...merged, ...conflicts.map(({ path }) => path)]
      .filter((path) => compared.has(path))
      .sort(),
    outside: netChanges(appliedPatches(messages).flatMap(({ outside = [] }) => outside))
      .filter(changesFile)
      .map(({ path }) => path),
    unclaimed,
    git: planned.gitItems.map((item) => ({ ...item, doubtful: item.doubtful && compared.has(item.repository) })),
    effects: [...ending.map(asEnded), ...calls.effects],
    uncovered: [...(isUnrecorded ? [{ ...UNRECORDED }] : uncovered), ...calls.uncovered],
    stays: [...calls.stays, ...new Map(stays.map((stay) => [`${stay.path} ${stay.message}`, stay])).values()],
    notes: tracker
      ? [...notesOf({ messages, changes, unclaimed, named: unclaimedTakenBack(input), tracker }), ...calls.notes]
      : isUnrecorded
        ? [UNRECORDED.message]
        : [],
  }
}

/** Whether tools ran in these messages with nothing to record what they did to files. */
export function ranUnrecorded(tracker: SnapshotTracker | undefined, messages: readonly Message[]): boolean {
  return !tracker && callsIn(messages).some(mayHaveRun)
}

function staysOf({ selection, planned, undone, emptied }: ReportInput): Stay[] {
  const conflicts = new Map(planned.conflicts.map((conflict) => [conflict.path, conflict]))
  const skipped = planned.conflicts.filter(({ resolution }) => resolution === 'skip')
  const verb = selection.direction === 'undo' ? 'stays as it is' : 'stays undone'
  const stays = skipped.map(
    ({ path, message }): Stay => ({ path, reason: 'conflict', message: `${message} It ${verb}.` }),
  )
  if (selection.direction === 'redo') {
    const superseded = planned.left.filter(
      (path) => !conflicts.has(path) && planned.changes.some((change) => change.path === path),
    )
    const message = (path: string): string =>
      `${path} goes back to your edit, and the agent's later changes to it stay undone.`
    return [...stays, ...superseded.map((path): Stay => ({ path, reason: 'conflict', message: message(path) }))]
  }
  const inEffect = appliedPatches(selection.messages).map((patch) => withoutPaths(patch, undone[patch.id]))
  for (const path of [...changedPaths(inEffect), ...emptied].sort()) {
    const reason = selection.whyLeftOut(path)
    // What has no reason is a conflict, which is listed above, or a folder that holds someone else's file.
    if (!reason || reason === 'git' || reason === 'effect' || reason === 'uncovered') continue
    stays.push({
      path,
      reason,
      message: `${isGitPath(path) ? `Git's state in ${path}` : path} ${WHY_IT_STAYS[reason]}`,
    })
  }
  return stays
}

/** What the sweeps saw change beyond the log, and is not taken back. */
function unclaimedIn({ selection, undone }: ReportInput): string[] {
  const paths = appliedPatches(selection.messages).flatMap((patch) => {
    const { writer, changes = [], unsaved = [] } = withoutPaths(patch, undone[patch.id]).onRequest ?? {}
    return writer === 'unknown' ? [...changes.filter(changesFile).map(({ path }) => path), ...unsaved] : []
  })
  const late = onlyWrittenLate(patchesIn(selection.messages))
  return [...new Set(paths)].filter((path) => !late.has(path)).sort()
}

/** What the sweeps alone saw change, and goes back because it was named. */
function unclaimedTakenBack({ selection: { direction, messages }, planned }: ReportInput): string[] {
  const patches = patchesIn(messages)
  const own = new Set(patches.flatMap(agentsChanges).map(({ path }) => path))
  const others = patches.flatMap(({ onRequest }) => (onRequest?.writer === 'unknown' ? onRequest.changes : []))
  const paths = new Set(others.map(({ path }) => path))
  return direction === 'undo'
    ? [...planned.restored, ...planned.merged].filter((path) => paths.has(path) && !own.has(path))
    : []
}

function asEnded(command: string): Effect {
  return { kind: 'background-command', message: `The background command ${quoted(command)} is ended.` }
}

function asStay({ path, message }: Uncovered): Stay {
  return { ...(path !== undefined && { path }), reason: 'uncovered', message }
}

/** Format 1 did not say how a patch was found, but its file tools always declared their paths. */
function wasCompared(messages: readonly Message[]): (patch: PatchPart) => boolean {
  const declared = new Set(callsIn(messages).flatMap(({ id, name }) => (name === 'write' || name === 'edit' ? id : [])))
  return ({ how, calls, onRequest }) =>
    how || onRequest
      ? how === 'compared' || how === 'compared-basic'
      : calls.length === 0 || !calls.every((call) => declared.has(call))
}
