// Words the one report. Whatever the agent changed and is still changed afterwards must be in its `stays`.

import { posix } from 'node:path'
import type {
  Message,
  PatchPart,
  PathChange,
  RevertPreview,
  Stay,
  ToolPart,
  Uncovered,
  UndonePaths,
} from '../../messages/index.ts'
import {
  appliedPatches,
  callsIn,
  changesFile,
  isGitPath,
  LOCK_FILES,
  mayHaveRun,
  netChanges,
  patchesIn,
  pathsOf,
  uncoveredIn,
  withoutPaths,
} from '../../messages/index.ts'
import type { SnapshotTracker } from '../../snapshot/index.ts'
import { listOf } from '../errors.ts'
import type { KindPlan } from '../kinds/kind.ts'
import { BASIC_FILE_SYSTEM_NOTE } from '../operations.ts'
import type { Selection } from './selection.ts'

export const UNRECORDED: Uncovered = {
  reason: 'outside-worktree',
  message: 'The session has no worktree, so whatever its tools did to files was not recorded.',
}

const WHY_IT_STAYS: Record<Exclude<Stay['reason'], 'git' | 'uncovered'>, string> = {
  kept: 'stays as it is, since it was not chosen.',
  'conversation-only': 'stays as it is, since only the conversation is undone.',
  conflict: 'stays as it is.',
  outside: 'is outside the worktree, and is taken back only on request.',
  'only-copy':
    'stays, since it may be the only copy of something that the same call moved or removed and undo cannot restore. Name it to take it back.',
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
  tracker: SnapshotTracker | undefined
}

export function reportOf(input: ReportInput): Omit<RevertPreview, 'token'> {
  const { selection, planned, ending, tracker } = input
  const { direction, messages, takeBack, isRedone } = selection
  const { restored, merged, conflicts, changes } = planned
  const removed = new Set(changes.flatMap(({ path, after }) => (after?.hash ? [] : path)))
  const compared = new Set(takeBack.filter(wasCompared(messages)).flatMap(pathsOf))
  const uncovered = uncoveredIn(messages)
  const stays = [...staysOf(input), ...input.gitStays, ...uncovered.map(asStay)]
  return {
    direction,
    complete: stays.length === 0 && conflicts.every(({ resolution }) => resolution),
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
    git: planned.gitItems,
    effects: ending.map((command) => ({
      kind: 'background-command',
      message: `The background command ${quoted(command)} is ended.`,
    })),
    uncovered: ranUnrecorded(tracker, messages) ? [{ ...UNRECORDED }] : uncovered,
    stays: [...new Map(stays.map((stay) => [stay.message, stay])).values()],
    notes: notesOf(input),
  }
}

/** Whether tools ran in these messages with nothing to record what they did to files. */
export function ranUnrecorded(tracker: SnapshotTracker | undefined, messages: readonly Message[]): boolean {
  return !tracker && callsIn(messages).some(mayHaveRun)
}

/** The paths that `patches` have changed in all. A folder is listed only if nothing inside it is. */
export function changedPaths(patches: readonly PatchPart[]): string[] {
  const net = netChanges(patches.flatMap(({ changes, outside = [] }) => [...changes, ...outside]))
  const paths = net.flatMap(({ path, before, after }) =>
    before?.mode === after?.mode && before?.hash === after?.hash ? [] : path,
  )
  const all = [...paths, ...new Set(patches.flatMap(({ git = [] }) => git.map(({ path }) => path)))]
  const [parents, files] = [
    new Set(all.map((path) => posix.dirname(path))),
    new Set(net.filter(changesFile).map(({ path }) => path)),
  ]
  const modeChanges = new Set(net.flatMap(({ path, before, after }) => (before && after ? path : [])))
  return all.filter((path) => files.has(path) || modeChanges.has(path) || !parents.has(path)).sort()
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
    if (!reason || reason === 'git' || reason === 'uncovered') continue
    stays.push({
      path,
      reason,
      message: `${isGitPath(path) ? `Git's state in ${path}` : path} ${WHY_IT_STAYS[reason]}`,
    })
  }
  return stays
}

function asStay({ path, message }: Uncovered): Stay {
  return { ...(path !== undefined && { path }), reason: 'uncovered', message }
}

/** Format 1 did not say how a patch was found, but its file tools always declared their paths. */
function wasCompared(messages: readonly Message[]): (patch: PatchPart) => boolean {
  const declared = new Set(callsIn(messages).flatMap(({ id, name }) => (name === 'write' || name === 'edit' ? id : [])))
  return ({ how, calls }) =>
    how ? how !== 'declared' : calls.length === 0 || !calls.every((call) => declared.has(call))
}

function notesOf({ selection: { messages }, planned, tracker }: ReportInput): string[] {
  if (!tracker) return ranUnrecorded(tracker, messages) ? [UNRECORDED.message] : []
  const patches = patchesIn(messages)
  const unwatched = [...new Set(patches.flatMap(({ unwatched = [] }) => unwatched))]
  const described = new Set(patches.flatMap(({ how, calls }) => (how ? calls : [])))
  const isOldCommand = (call: ToolPart): boolean => call.name === 'shell' && mayHaveRun(call) && !described.has(call.id)
  const wasBasic = patches.some(({ how }) => how === 'compared-basic') || callsIn(messages).some(isOldCommand)
  const places = [...unwatched.map((path) => `${path}/`), ...(wasBasic ? ['ignored folders', "git's state"] : [])]
  const commands = new Set(patches.flatMap(({ background = [] }) => background.map(({ command }) => quoted(command))))
  const ceded = [...new Set(patches.flatMap(({ ceded = [] }) => ceded))]
  const notes = [
    ...reinstallNotes(planned.changes, unwatched),
    (wasBasic || patches.some(({ how }) => how === 'compared')) &&
      `Not watched while commands ran: ${places.length > 0 ? `${listOf(places, 8)}, ` : ''}anything outside the project, and the network.`,
    ceded.length > 0 &&
      `Not taken back, as the work of another session's command that ran at the same time: ${listOf(ceded, 8)}.`,
    commands.size > 0 && `Not watched: what ${listOf([...commands], 3)} wrote in the background between calls.`,
    !tracker.undo && BASIC_FILE_SYSTEM_NOTE,
  ]
  return notes.filter((note) => typeof note === 'string')
}

/** A lock file that goes back no longer describes the folder that was installed from it. */
export function reinstallNotes(changes: readonly PathChange[], unwatched: readonly string[]): string[] {
  return changes.flatMap(({ path }) => {
    const name = posix.basename(path)
    const lock = Object.hasOwn(LOCK_FILES, name) ? LOCK_FILES[name] : undefined
    const folder = lock && posix.join(posix.dirname(path), lock.folder)
    if (!folder || !(posix.isAbsolute(path) || unwatched.includes(folder))) return []
    return `${path} changes, but ${folder} does not, so it needs installing again. Run ${lock.command}.`
  })
}

function quoted(command: string): string {
  return JSON.stringify(command.length > 80 ? `${command.slice(0, 80)}…` : command)
}
