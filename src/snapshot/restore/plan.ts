import { createHash } from 'node:crypto'
import { isAbsolute } from 'node:path'
import type { Conflict, ConflictHunk, OnConflict } from '../../messages/index.ts'
import { conflictFor, editedConflict } from '../../messages/index.ts'
import { writersOf } from '../../process/open-files.ts'
import { isFolder } from '../git/modes.ts'
import { parentOf } from '../paths.ts'
import { changeOf } from '../scan/compare.ts'
import { isGloballyIgnored } from '../scan/global-ignore.ts'
import { ignoreTester } from '../scan/ignore-rules.ts'
import type { PathState } from '../scan/path-state.ts'
import { isSameState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { FilePlan, FilePlanRequest, FileStep } from '../undo-port.ts'
import { addDatabaseFiles } from './databases.ts'
import { linesReplaced, mergePreferringTheirs } from './merge.ts'
import { checkOpenFiles } from './open-files.ts'
import type { PathStep, PlannedPath } from './planned-tree.ts'
import { leave, PlannedTree } from './planned-tree.ts'

/** A conflict shows this many hunks, and this many characters of each side. */
const MAX_HUNKS = 20
const MAX_HUNK_CHARS = 4_000
/** Once a plan's hunks have this many characters, further conflicts get none. */
const MAX_ALL_HUNK_CHARS = 256_000
const HUNKS_LEFT_OUT = 'Its conflicting lines are left out here. A preview of this path alone shows them.'

/** Works out the changes that take `request.steps` back, in the order given. It writes nothing to the worktree. */
export function planFiles(worktree: Worktree, request: FilePlanRequest, mayBeOutside: boolean): FilePlan {
  if (!request.mayCreateWorktree) worktree.assertPresent()
  const histories = historiesOf(worktree, request.steps, mayBeOutside)
  // Read the content first: storing what is in the worktree now could hide that the store has been lost.
  for (const history of histories.values()) {
    for (const { before } of history) if (before?.hash) worktree.objects.read('blob', before.hash)
  }
  const databases = addDatabaseFiles(worktree, request.steps, histories)
  const writers = writersOf(
    new Set([...histories.keys()].map((path) => worktree.absolute(path))),
    request.endingRuns ?? [],
  )

  const planWith = (overwrite: boolean): PlannedTree => {
    const tree = new PlannedTree(worktree, overwrite, request.removedRepositories ?? [])
    for (const [path, history] of histories) takeBack(worktree, tree.at(path), history)
    const blocked = checkOpenFiles(worktree, tree, histories, databases, writers)
    for (const path of displacedPaths(worktree, histories)) {
      tree.at(path).conflict = {
        reason: 'unreadable',
        message: `The folder that held ${path} has been moved or deleted.`,
      }
      blocked.add(path)
    }
    for (const planned of tree.all()) {
      if (planned.conflict && (!overwrite || planned.current?.gap || blocked.has(planned.path))) leave(planned)
    }
    tree.planFolders(request.steps)
    return tree
  }
  const cautious = planWith(false)
  const forced = cautious.all().some(({ conflict }) => conflict) ? planWith(true) : cautious
  const plan = describe(worktree, request.onConflict === 'overwrite' ? forced : cautious, request.onConflict)
  const digest = createHash('sha256')
  for (const tree of new Set([cautious, forced])) {
    for (const { path, current, target, conflict } of tree.all())
      digest.update(JSON.stringify([path, current, target, conflict?.reason]))
  }
  return { ...plan, digest: digest.digest('hex') }
}

function historiesOf(worktree: Worktree, steps: readonly FileStep[], mayBeOutside: boolean): Map<string, PathStep[]> {
  const histories = new Map<string, PathStep[]>()
  for (const { changes, conflict } of steps) {
    for (const change of changes) {
      worktree.assertWritable(change.path, mayBeOutside)
      const step = conflict ? { ...change, conflict } : change
      if (!histories.get(change.path)?.push(step)) histories.set(change.path, [step])
    }
  }
  return histories
}

/** Sets a path's target to what it was before `history`. Where there is a conflict, that is what overwriting would give. */
function takeBack(worktree: Worktree, planned: PlannedPath, history: readonly PathStep[]): void {
  const { path, current } = planned
  planned.private = history.some((step) => step.private)
  for (const { before, after, conflict, superseded } of history) {
    if (isSameState(planned.target, before)) continue
    // A folder that the call created is removed even if its mode has changed since.
    const isAsLeft =
      isSameState(planned.target, after) || (isFolder(planned.target) && isFolder(after) && !isFolder(before))
    // There is no mode to restore on a folder that someone has since deleted, or has made again after the call removed it.
    if (
      !isAsLeft &&
      isFolder(before) &&
      (planned.target ? isFolder(planned.target) && !isFolder(after) : isFolder(after))
    )
      continue
    const merge =
      isAsLeft || current?.gap ? undefined : mergePreferringTheirs(worktree.objects, after, planned.target, before)
    const isClean = isAsLeft || merge?.conflicted === false
    if (superseded && !isClean) {
      planned.left = true
      break
    }
    planned.conflict ??= conflict && conflictFor(path, conflict)
    if (!isClean) {
      const earlier = planned.conflict ?? editedSince(path, planned.target)
      planned.conflict = { ...earlier, hunks: [...(earlier.hunks ?? []), ...(merge?.hunks ?? [])] }
    }
    planned.merged ||= merge !== undefined
    planned.target = merge?.entry ?? before
  }
  // Each step's hunks lie between versions on the way, and a person must see the one on disk and the final one.
  if (history.length > 1 && planned.conflict?.hunks?.length)
    planned.conflict.hunks = linesReplaced(worktree.objects, history[0]?.after, current, planned.target)
  // What someone has already put back by hand is no conflict.
  if (planned.conflict && isSameState(current, history.at(-1)?.before)) planned.target = current
  if (isSameState(current, planned.target)) planned.conflict = undefined
}

/** The paths outside the worktree whose folder is gone, and was not removed by the call. They may be anywhere now. */
function displacedPaths(worktree: Worktree, histories: ReadonlyMap<string, unknown>): string[] {
  return [...histories.keys()].filter(
    (path) => isAbsolute(path) && !histories.has(parentOf(path)) && !worktree.isReachable(path),
  )
}

function editedSince(path: string, now: PathState): Omit<Conflict, 'path'> {
  if (now?.gap)
    return { reason: 'unreadable', message: `${path} cannot be stored as it is now, so it cannot be replaced.` }
  return editedConflict(path, now ? 'changed' : 'deleted')
}

function describe(worktree: Worktree, tree: PlannedTree, onConflict: OnConflict | undefined): Omit<FilePlan, 'digest'> {
  const changing = tree.changing()
  const isIgnored = ignoreTester(worktree.path)
  // A file that is merged or in conflict holds a person's lines, which were never in the conversation.
  for (const planned of tree.all().filter(({ merged, conflict }) => merged || conflict)) {
    planned.private ||= isAbsolute(planned.path) || isIgnored(planned.path) || isGloballyIgnored(planned.path)
  }
  const files = changing.filter(
    ({ current, target, conflict }) => !conflict && [current, target].some((entry) => entry && !isFolder(entry)),
  )
  let hunkChars = 0
  const conflicts = tree.all().flatMap((planned): Conflict[] => {
    const { path, conflict, left } = planned
    if (!conflict) return []
    const all = planned.private ? [] : (conflict.hunks ?? [])
    const hunks = hunkChars < MAX_ALL_HUNK_CHARS ? all.slice(0, MAX_HUNKS).map(shortened) : []
    for (const { current, replacement } of hunks) hunkChars += current.length + replacement.length
    const { reason } = conflict
    const message = all.length > 0 && hunks.length === 0 ? `${conflict.message} ${HUNKS_LEFT_OUT}` : conflict.message
    return [
      {
        path,
        reason,
        message,
        ...(hunks.length > 0 && { hunks }),
        ...(onConflict && { resolution: left ? 'skip' : 'overwrite' }),
      },
    ]
  })
  return {
    changes: changing.map((planned) => ({
      ...changeOf(planned.path, planned.current, planned.target),
      ...(planned.private && { private: true }),
    })),
    restored: files.flatMap(({ path, merged }) => (merged ? [] : path)),
    merged: files.flatMap(({ path, merged }) => (merged ? path : [])),
    conflicts,
    left: tree.all().flatMap(({ path, left }) => (left ? path : [])),
  }
}

function shortened({ line, current, replacement }: ConflictHunk): ConflictHunk {
  const cut = (text: string): string => (text.length > MAX_HUNK_CHARS ? `${text.slice(0, MAX_HUNK_CHARS)}…\n` : text)
  return { line, current: cut(current), replacement: cut(replacement) }
}
