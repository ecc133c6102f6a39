import type { Blobs } from '../state/blobs.ts'
import { changedRefs, isReplacement, sameMeaning } from '../state/compare.ts'
import type { LoadedChange } from './context.ts'

export interface JoinedChange extends LoadedChange {
  /** Whether the whole repository was created, deleted or replaced. */
  isSwap: boolean
}

/**
 * Joins changes that nobody else came between, so that the result does not depend on how the work was split into
 * commands. They are newest first.
 */
export function joinAdjacent(blobs: Blobs, changes: readonly LoadedChange[]): JoinedChange[] {
  const joined: JoinedChange[] = []
  for (const { before, after } of changes) {
    const isSwap = !before || !after || after.isSwapped === true || isReplacement(blobs, before, after)
    const [older, newer] = [{ before, after, isSwap }, joined.at(-1)]
    if (newer && canJoin(blobs, older, newer)) joined[joined.length - 1] = join(blobs, older, newer)
    else joined.push(older)
  }
  return joined
}

function canJoin(blobs: Blobs, older: JoinedChange, newer: JoinedChange): boolean {
  // A swap needs whole states at both ends, and the steps of an earlier undo may hold only the meaning.
  const isComplete = [older.before, newer.after].every((state) => !state || state.surroundings)
  if ((older.isSwap || newer.isSwap) && !isComplete) return false
  if (!older.after || !newer.before) return older.after === newer.before
  if (!sameMeaning(blobs, older.after, newer.before)) return false
  if (!older.before || !newer.after) return true
  // Joining must not make a fetched tag look created, as it does when a later fetch overwrites the record of it.
  const own = new Set([
    ...changedRefs(blobs, older.before, older.after),
    ...changedRefs(blobs, newer.before, newer.after),
  ])
  return changedRefs(blobs, older.before, newer.after).every((name) => own.has(name))
}

function join(blobs: Blobs, older: JoinedChange, newer: JoinedChange): JoinedChange {
  const [{ before }, { after }] = [older, newer]
  if (!before || !after) return { before, after, isSwap: true }
  // Two swaps may cancel each other out.
  const differs = (): boolean => isReplacement(blobs, before, after) || isReplacement(blobs, after, before)
  return { before, after, isSwap: (older.isSwap || newer.isSwap) && differs() }
}
