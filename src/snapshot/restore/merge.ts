import type { ConflictHunk, Entry } from '../../messages/index.ts'
import { FILE, typeOf } from '../git/modes.ts'
import type { ObjectStore } from '../git/objects.ts'
import { changedLines, mergeText } from './merge-text.ts'

export interface Merge {
  /** Where the two sides conflict, it has `theirs`. */
  entry: Entry
  conflicted: boolean
  /** The lines of `ours` that gave way. */
  hunks: ConflictHunk[]
}

/** A three-way merge of a path's states, or `undefined` on a conflict. */
export function mergeEntries(objects: ObjectStore, base?: Entry, ours?: Entry, theirs?: Entry): Entry | undefined {
  const merge = mergePreferringTheirs(objects, base, ours, theirs)
  return merge?.conflicted ? undefined : merge?.entry
}

/** Merges mode and content separately. Returns `undefined` if the states are not all of one type. */
export function mergePreferringTheirs(
  objects: ObjectStore,
  base?: Entry,
  ours?: Entry,
  theirs?: Entry,
): Merge | undefined {
  if (!base || !ours || !theirs) return undefined
  const type = typeOf(base.mode)
  if (typeOf(ours.mode) !== type || typeOf(theirs.mode) !== type) return undefined
  const mergedMode = mergeValue(base.mode, ours.mode, theirs.mode)
  const [mode, conflicted] = [mergedMode ?? theirs.mode, mergedMode === undefined]
  if (!base.hash || !ours.hash || !theirs.hash) return { entry: { mode }, conflicted, hunks: [] }
  const hash = mergeValue(base.hash, ours.hash, theirs.hash)
  if (hash) return { entry: { mode, hash }, conflicted, hunks: [] }
  const read = (blob: string): Buffer => objects.read('blob', blob)
  const text = type === FILE ? mergeText(read(base.hash), read(ours.hash), read(theirs.hash)) : undefined
  if (!text) return { entry: { mode, hash: theirs.hash }, conflicted: true, hunks: [] }
  const { bytes, hunks } = text
  return { entry: { mode, hash: objects.put('blob', bytes) }, conflicted: conflicted || hunks.length > 0, hunks }
}

/** The lines of `current` that give way to `target`: those edited since `asLeft`, or if there are none, all that differ. */
export function linesReplaced(objects: ObjectStore, asLeft?: Entry, current?: Entry, target?: Entry): ConflictHunk[] {
  if (!current?.hash || !target?.hash || [current, target].some(({ mode }) => typeOf(mode) !== FILE)) return []
  const { hunks = [] } = mergePreferringTheirs(objects, asLeft, current, target) ?? {}
  return hunks.length > 0 ? hunks : changedLines(objects.read('blob', current.hash), objects.read('blob', target.hash))
}

function mergeValue<T>(base: T, ours: T, theirs: T): T | undefined {
  if (ours === base) return theirs
  return theirs === base || theirs === ours ? ours : undefined
}
