// Makes diffs from patches: in full for whoever asks, and within limits for what is stored.
import { posix } from 'node:path'
import type { DiffLimits, DiffOptions, DiffSummary, FileDiff, Message, PathChange } from '../messages/index.ts'
import { appliedPatches, BelayError, DiffList, SUMMARY_LIMITS, within } from '../messages/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { undoOperationsOf } from './operations.ts'

/** How many changes go to the file system at once. It gets a copy of each, and other calls wait meanwhile. */
export const BATCH_CHANGES = 2_000

type Patches = readonly (readonly PathChange[])[]

/** The net effect on each file of the patches in `messages` that have not been undone. */
export async function netDiff(
  messages: readonly Message[],
  tracker: SnapshotTracker,
  options: DiffOptions = {},
): Promise<FileDiff[]> {
  const isWanted = wantedBy(options)
  const patches = appliedPatches(messages).map(({ changes }) => changes.filter(({ path }) => isWanted(path)))
  if (options.maxLength !== undefined) return (await diffsWithin(patches, tracker, { length: options.maxLength })).diffs
  return patches.length > 0 ? tracker.diffChanges(patches) : []
}

/** As much of `netDiff` as is stored with a turn. */
export function netSummary(messages: readonly Message[], tracker: SnapshotTracker): Promise<DiffSummary> {
  const patches = appliedPatches(messages).map(({ changes }) => changes)
  return diffsWithin(patches, tracker, SUMMARY_LIMITS)
}

/** A turn's diffs: from its summary if that has all that is asked for, and otherwise from its patches. */
export async function turnDiff(
  turn: readonly Message[],
  tracker: SnapshotTracker | undefined,
  options: DiffOptions = {},
): Promise<FileDiff[]> {
  const isWanted = wantedBy(options)
  const { diffs = [], total } = turn[0]?.summary ?? {}
  const stored = diffs.filter(({ file }) => isWanted(file))
  // A turn that is running, or whose summary failed or was cut off, has none or an empty one.
  const isWhole = diffs.length > 0 && !total && !stored.some(({ omitted }) => omitted)
  return isWhole || !tracker ? within(stored, { length: options.maxLength }).diffs : netDiff(turn, tracker, options)
}

export async function diffsWithin(
  patches: Patches,
  tracker: SnapshotTracker,
  limits: DiffLimits,
): Promise<DiffSummary> {
  const list = new DiffList(limits)
  for (const batch of batchesOf(patches)) list.addAll(await undoOperationsOf(tracker).diffWithin(batch, list.room))
  return list.summary
}

/** In order of path. All changes to one path are in one batch, oldest first. */
function* batchesOf(patches: Patches): Generator<Patches> {
  const changes = patches.flat()
  if (changes.length <= BATCH_CHANGES) {
    if (changes.length > 0) yield patches
    return
  }
  changes.sort((a, b) => (a.path < b.path ? -1 : Number(a.path > b.path)))
  for (let start = 0, end = 0; start < changes.length; start = end) {
    end = Math.min(start + BATCH_CHANGES, changes.length)
    while (changes[end]?.path === changes[end - 1]?.path) end++
    yield [changes.slice(start, end)]
  }
}

/** Checks the options, and returns the test of whether they ask for a path. */
function wantedBy({ paths, maxLength }: DiffOptions): (path: string) => boolean {
  if (maxLength !== undefined && !(Number.isSafeInteger(maxLength) && maxLength >= 0))
    throw new BelayError('invalid-option', `maxLength must be a whole number from 0, not ${String(maxLength)}.`)
  if (paths === undefined) return () => true
  if (!Array.isArray(paths) || !paths.every((path) => typeof path === 'string' && path && !posix.isAbsolute(path)))
    throw new BelayError('invalid-path', 'paths must be an array of paths that are relative to the worktree.')
  const named = new Set(paths.map((path) => posix.normalize(path).replace(/\/$/, '')))
  const isWanted = (path: string): boolean => named.has(path) || (path !== '.' && isWanted(posix.dirname(path)))
  return (path) => !posix.isAbsolute(path) && isWanted(path)
}
