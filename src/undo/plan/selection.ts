// Decides which paths of which patches are undone after a request, and so what has to be taken back or brought back.

import { isAbsolute } from 'node:path'
import type { Entry, Message, PatchPart, RevertMark, RevertOptions, Stay, UndonePaths } from '../../messages/index.ts'
import {
  appliedPatches,
  BelayError,
  checkOneOf,
  isGitPath,
  pathsOf,
  withOnly,
  withoutPaths,
} from '../../messages/index.ts'
import type { SessionRecord } from '../../record/index.ts'
import type { Point } from './boundaries.ts'
import { boundariesOf, earliest, markOf, messagesFrom, pendingPaths, pointAt } from './boundaries.ts'
import { checkPaths, covers, notChanged } from './paths.ts'

export interface Selection {
  direction: 'undo' | 'redo'
  /** The pending revert afterwards. A redo leaves none. */
  mark: RevertMark | undefined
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
  const { only, paths, keep } = checkOptions(options, worktree)
  const before = pendingPaths(record, all)
  const ranges = (paths ?? [undefined]).map((named) => rangeOf(all, options, named, before))
  const point = earliest(
    all,
    ranges.map(({ point }) => point),
  )
  const messages = messagesFrom(all, point)
  const inRange = appliedPatches(messages)
  for (const named of keep) {
    if (!inRange.flatMap(pathsOf).some((path) => covers(named, path))) throw notChanged(named, 'from that turn on')
  }
  const whyLeftOut = reasonsToLeaveOut(inRange, { ...options, only, paths, keep })

  // A request for chosen paths adds to what is undone. Any other moves the boundary of the paths that it is about.
  const patches = appliedPatches(all)
  const isUndoneAfter = (patch: PatchPart, path: string, was: boolean): boolean =>
    whyLeftOut(path) ? was : (was && paths !== undefined) || ranges.some((range) => range.has(patch, path))
  const after: UndonePaths = {}
  const redone = new Set<string>()
  for (const patch of patches) {
    const was = new Set(before[patch.id])
    const now = new Set(pathsOf(patch).filter((path) => isUndoneAfter(patch, path, was.has(path))))
    if (now.size > 0) after[patch.id] = [...now]
    for (const path of was) if (!now.has(path)) redone.add(path)
  }
  const takeBack = patches.flatMap((patch) => {
    const [was, now] = [new Set(before[patch.id]), new Set(after[patch.id])]
    const rest = withOnly(patch, (path) => now.has(path) && (redone.has(path) || !was.has(path)))
    return pathsOf(rest).length > 0 ? rest : []
  })

  const { files, conversation } = boundariesOf(record.info.revert)
  const mark = markOf({
    files: only === 'conversation' ? files : paths ? earliest(all, [files, point]) : point,
    conversation: only === 'files' ? conversation : point,
  })
  return {
    direction: 'undo',
    mark,
    messages,
    undone: { before, after },
    isRedone: (path) => redone.has(path),
    takeBack,
    whyLeftOut,
  }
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

/** The changes from one point on: those of the path `named`, or all. */
interface Range {
  point: Point
  has(patch: PatchPart, path: string): boolean
}

function rangeOf(
  messages: readonly Message[],
  { messageId, partId }: RevertOptions,
  named: string | undefined,
  pending: UndonePaths,
): Range {
  const changesNamed = (patch: PatchPart): boolean =>
    named === undefined || pathsOf(patch).some((path) => covers(named, path))
  const latest = (): string | undefined =>
    messages.findLast((message) =>
      appliedPatches([message]).some((patch) => changesNamed(withoutPaths(patch, pending[patch.id]))),
    )?.id
  const start = messageId ?? latest()
  if (start === undefined) throw notChanged(named ?? '', 'that is still in effect')
  const point = pointAt(messages, { messageId: start, partId })
  const patches = appliedPatches(messagesFrom(messages, point))
  if (named !== undefined && !patches.some(changesNamed)) throw notChanged(named, 'from that turn on')
  const ids = new Set(patches.map(({ id }) => id))
  const folders = foldersMadeOrRemoved(patches)
  // A file goes back together with the folders that were made or removed for it.
  const isNamed = (path: string): boolean =>
    named === undefined || covers(named, path) || (folders.has(path) && covers(path, named))
  return { point, has: (patch, path) => ids.has(patch.id) && isNamed(path) }
}

function reasonsToLeaveOut(patches: readonly PatchPart[], options: CheckedOptions): Selection['whyLeftOut'] {
  const { only, paths, keep, git = true, outside = false } = options
  const setOf = (pick: (patch: PatchPart) => readonly string[] | undefined): Set<string> =>
    new Set(patches.flatMap((patch) => pick(patch) ?? []))
  const [onlyCopies, contested, folders] = [
    setOf(({ onlyCopies }) => onlyCopies),
    setOf(({ contested }) => contested),
    foldersMadeOrRemoved(patches),
  ]
  return (path) => {
    if (only === 'conversation') return 'conversation-only'
    if (keep.some((named) => covers(named, path)) || (!git && isGitPath(path))) return 'kept'
    if (paths?.some((named) => covers(named, path))) return undefined
    if (paths) return folders.has(path) && paths.some((named) => covers(path, named)) ? undefined : 'kept'
    if (isAbsolute(path) && !outside) return 'outside'
    if (onlyCopies.has(path)) return 'only-copy'
    return contested.has(path) ? 'other-session' : undefined
  }
}

function foldersMadeOrRemoved(patches: readonly PatchPart[]): Set<string> {
  const changes = patches.flatMap(({ changes, outside = [] }) => [...changes, ...outside])
  const isFolder = (entry: Entry | undefined): boolean => entry !== undefined && entry.hash === undefined
  return new Set(changes.flatMap(({ path, before, after }) => (isFolder(before) === isFolder(after) ? [] : path)))
}
