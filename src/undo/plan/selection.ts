// Decides which paths of which patches are undone after a request, and so what has to be taken back or brought back.

import { isAbsolute } from 'node:path'
import type { Message, PatchPart, RevertMark, RevertOptions, Stay, UndonePaths } from '../../messages/index.ts'
import { appliedPatches, BelayError, checkOneOf, isGitPath, pathsOf, withOnly } from '../../messages/index.ts'
import type { SessionRecord, UndoChoices } from '../../record/index.ts'
import type { Boundaries, Point } from './boundaries.ts'
import {
  allFilesFrom,
  boundariesOf,
  earliest,
  isSamePoint,
  markOf,
  messagesFrom,
  pendingPaths,
  withSomeFiles,
} from './boundaries.ts'
import { newlyKept, stillKept } from './choices.ts'
import { onlyWrittenLate, requestedBy } from './on-request.ts'
import { checkPaths, NamedPaths } from './paths.ts'
import { assertAllChanged, foldersMadeOrRemoved, rangeOf } from './range.ts'

export interface Selection {
  direction: 'undo' | 'redo'
  /** The pending revert afterwards. A redo leaves none. */
  mark: RevertMark | undefined
  choices?: UndoChoices
  /** The messages from the request's own boundary on. */
  messages: Message[]
  undone: { before: UndonePaths; after: UndonePaths }
  /** The paths whose pending undo is taken back first. For a redo, that is all of them. */
  isRedone(path: string): boolean
  /** What is then taken back, oldest first. */
  takeBack: PatchPart[]
  /** Why a path that the agent changed in `messages` is not taken back, if it is not. */
  whyLeftOut(path: string): Stay['reason'] | undefined
}

export function selectRedo(record: SessionRecord, messages: readonly Message[]): Selection {
  const undone = { before: pendingPaths(record, messages), after: {} }
  return {
    direction: 'redo',
    mark: undefined,
    messages: [],
    undone,
    isRedone: () => true,
    takeBack: [],
    whyLeftOut: () => undefined,
  }
}

export function selectUndo(
  record: SessionRecord,
  all: readonly Message[],
  options: RevertOptions,
  worktree: string,
): Selection {
  const { only, ...named } = checkOptions(options, worktree)
  const patches = appliedPatches(all)
  const [paths, keep] = [named.paths && new NamedPaths(named.paths, patches), new NamedPaths(named.keep, patches)]
  const before = pendingPaths(record, all)
  const range = rangeOf(all, options, paths, before)
  const { point } = range
  const messages = messagesFrom(all, point)
  const inRange = appliedPatches(messages)
  assertAllChanged(keep, inRange)

  const boundaries = boundariesOf(record.info.revert)
  const earlier = record.pendingUndo?.choices ?? { kept: [], takenBack: {} }
  // Asking for the same undo again can only mean that the person has changed their mind about what to keep.
  const remembered = !paths && isRepeat(boundaries, only, point) ? [] : stillKept(earlier.kept, options, paths)
  const kept = [...new Set([...remembered, ...newlyKept(keep, options, inRange)])]
  const whyLeftOut = reasonsToLeaveOut(
    inRange,
    { ...options, only },
    paths,
    paths ? keep : new NamedPaths(kept, patches),
  )

  const isRequested = requestedBy(paths, inRange, before)

  const after: UndonePaths = {}
  const takenBack: UndonePaths = {}
  const redone = new Set<string>()
  for (const patch of patches) {
    const was = new Set(before[patch.id])
    const isAsked = (path: string): boolean =>
      !whyLeftOut(path) && range.has(patch, path) && (!patch.onRequest || isRequested(path))
    // What was taken back by name stays undone wherever the boundary moves.
    const byName = new Set([
      ...(earlier.takenBack[patch.id] ?? []).filter((path) => was.has(path)),
      ...(paths ? pathsOf(patch).filter(isAsked) : []),
    ])
    // A request for chosen paths adds to what is undone. Any other moves the boundary of the paths that it is about.
    const staysUndone = (path: string): boolean =>
      was.has(path) && Boolean(paths || byName.has(path) || whyLeftOut(path))
    const now = new Set(pathsOf(patch).filter((path) => isAsked(path) || staysUndone(path)))
    if (now.size > 0) after[patch.id] = [...now]
    if (byName.size > 0) takenBack[patch.id] = [...byName]
    for (const path of was) if (!now.has(path)) redone.add(path)
  }
  const takeBack = patches.flatMap((patch) => {
    const [was, now] = [new Set(before[patch.id]), new Set(after[patch.id])]
    const rest = withOnly(patch, (path) => now.has(path) && (redone.has(path) || !was.has(path)))
    return pathsOf(rest).length > 0 ? rest : []
  })

  const mark = markOf(
    paths
      ? withSomeFiles(boundaries, earliest(all, [boundaries.files, point]))
      : only === 'conversation'
        ? { ...boundaries, conversation: point }
        : { files: point, conversation: only === 'files' ? boundaries.conversation : point },
  )
  return {
    direction: 'undo',
    mark,
    choices: { kept, takenBack },
    messages,
    undone: { before, after },
    isRedone: (path) => redone.has(path),
    takeBack,
    whyLeftOut,
  }
}

/** Whether an undo of files from `point` leaves both boundaries where they are. */
function isRepeat(boundaries: Boundaries, only: RevertOptions['only'], point: Point | undefined): boolean {
  if (only === 'conversation' || !isSamePoint(allFilesFrom(boundaries), point)) return false
  return only === 'files' || isSamePoint(boundaries.conversation, point)
}

interface CheckedOptions extends RevertOptions {
  paths: string[] | undefined
  keep: string[]
}

function checkOptions(options: RevertOptions, worktree: string): CheckedOptions {
  const only = options.only === undefined ? undefined : checkOneOf('only', options.only, ['files', 'conversation'])
  const paths = options.paths === undefined ? undefined : checkPaths('paths', options.paths, worktree)
  const keep = checkPaths('keep', options.keep ?? [], worktree)
  if (paths?.length === 0)
    throw new BelayError('invalid-path', 'paths is empty. Name a path, or leave paths out to take back all.')
  const both = paths?.find((path) => keep.includes(path))
  if (both !== undefined)
    throw new BelayError('invalid-path', `${JSON.stringify(both)} cannot be both taken back and kept.`)
  if (only === 'conversation' && (paths || keep.length > 0)) {
    throw new BelayError('invalid-input', 'An undo of the conversation alone changes no file, so it takes no paths.')
  }
  if (typeof options.messageId !== 'string' && !(paths && options.messageId === undefined)) {
    throw new BelayError('invalid-input', 'Say where to revert to, as in revert({ messageId: run.messageId }).')
  }
  for (const name of ['outside', 'git', 'strict'] as const) {
    if (![undefined, true, false].includes(options[name]))
      throw new BelayError('invalid-input', `${name} must be true or false.`)
  }
  return { only: paths ? 'files' : only, paths, keep }
}

function reasonsToLeaveOut(
  patches: readonly PatchPart[],
  options: RevertOptions,
  paths: NamedPaths | undefined,
  keep: NamedPaths,
): Selection['whyLeftOut'] {
  const { only, git = true, outside = false } = options
  const setOf = (pick: (patch: PatchPart) => readonly string[] | undefined): Set<string> =>
    new Set(patches.flatMap((patch) => pick(patch) ?? []))
  const [onlyCopies, contested, besideApp, folders] = [
    setOf(({ onlyCopies }) => onlyCopies),
    setOf(({ contested }) => contested),
    setOf(({ besideApp }) => besideApp),
    foldersMadeOrRemoved(patches),
  ]
  const late = onlyWrittenLate(patches)
  return (path) => {
    if (only === 'conversation') return 'conversation-only'
    if (keep.namesOf(path).length > 0 || (!git && isGitPath(path))) return 'kept'
    if (paths?.namesOf(path).length) return undefined
    if (paths) return folders.has(path) && paths.namesUnder(path).length > 0 ? undefined : 'kept'
    if (late.has(path)) return 'background'
    if (isAbsolute(path) && !outside) return 'outside'
    if (onlyCopies.has(path)) return 'only-copy'
    if (besideApp.has(path)) return 'app-command'
    return contested.has(path) ? 'other-session' : undefined
  }
}
