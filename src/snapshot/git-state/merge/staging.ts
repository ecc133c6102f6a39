import { byPathAndStage, hexIdOf, type IndexEntry, SKIP_WORKTREE, SPARSE_FOLDER_MODE } from '../formats/index-file.ts'
import type { History } from '../objects/history.ts'
import type { Blobs } from '../state/blobs.ts'
import { namesThatDiffer, same } from '../state/compare.ts'
import { loadIndex, storeIndex } from '../state/index-chunks.ts'
import type { GitState, StoredIndex } from '../state/state.ts'
import { mergeNamed } from './names.ts'

/** Every key starts with this, so that no path can be mistaken for a property that all objects have. */
const PREFIX = ':'

/** Merges the index path by path. The stages of a conflict move together. `kept` names the paths that did not move. */
export function mergeIndex(
  blobs: Blobs,
  history: History,
  [now, from, to]: readonly [GitState, GitState, GitState],
  mustStay: ReadonlySet<string> = new Set(),
): { merged: StoredIndex; kept: string[] } {
  if (same(from.index, to.index) || same(now.index, to.index)) return { merged: now.index, kept: [] }
  if (same(now.index, from.index) && mustStay.size === 0) return { merged: to.index, kept: [] }
  if ([now, from, to].some(({ index }) => index.isDamaged)) return { merged: now.index, kept: ['every path'] }
  const read = (state: GitState): Record<string, IndexEntry[]> => entriesByPath(blobs, state, history)
  const [current, old, wanted] = [read(now), read(from), read(to)]
  const changed = namesThatDiffer(old, wanted).filter((key) => !same(current[key], wanted[key]))
  const isHeld = (key: string): boolean => mustStay.has(key.slice(PREFIX.length))
  const free = changed.filter((key) => !isHeld(key))
  const result = mergeNamed(current, old, wanted, free)
  const kept = [...changed.filter(isHeld), ...result.kept].map(displayPathOf)
  if (kept.length === changed.length) return { merged: now.index, kept }
  return { merged: storeIndex(blobs, Object.values(result.merged).flat().sort(byPathAndStage)), kept }
}

export function pathsThatDiffer(blobs: Blobs, a: GitState, b: GitState): string[] {
  const without = (state: GitState, other: GitState): GitState => {
    const shared = new Set(other.index.chunks)
    return { ...state, index: { ...state.index, chunks: state.index.chunks.filter((chunk) => !shared.has(chunk)) } }
  }
  return namesThatDiffer(entriesByPath(blobs, without(a, b)), entriesByPath(blobs, without(b, a))).map(displayPathOf)
}

/** With `history`, the folders of a sparse index are expanded, since the three sides may have folded different ones. */
function entriesByPath(blobs: Blobs, state: GitState, history?: History): Record<string, IndexEntry[]> {
  const expand = (entry: IndexEntry): IndexEntry[] => {
    if (entry.mode !== SPARSE_FOLDER_MODE || !history) return [entry]
    return history.filesOf(hexIdOf(entry)).map(({ path, mode, id }) => ({
      path: entry.path + path,
      mode,
      id: Buffer.from(id, 'hex').toString('latin1'),
      flags: SKIP_WORKTREE,
    }))
  }
  const byPath: Record<string, IndexEntry[]> = {}
  for (const entry of loadIndex(blobs, state.index, state.format).flatMap(expand)) {
    byPath[PREFIX + entry.path] = [...(byPath[PREFIX + entry.path] ?? []), entry]
  }
  return byPath
}

function displayPathOf(key: string): string {
  return Buffer.from(key.slice(PREFIX.length), 'latin1').toString()
}
