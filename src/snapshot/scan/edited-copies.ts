// A file that was edited and then moved or copied between two passes has a new hash, so only its lines tell its origin.

import type { Entry, PathChange } from '../../messages/index.ts'
import type { ObjectStore } from '../git/objects.ts'
import { isBinary } from '../restore/merge-text.ts'

/** A build can change thousands of ignored files. Those that hold secrets are small, and near the top. */
const MAX_SOURCES = 200
const MAX_BYTES = 2 ** 18

/**
 * The changes that are not private, and whose result is much like a private file as it was before: they share half of
 * the lines of the shorter one. Lines that were already in the open do not count, since a build copies those.
 */
export function editedCopies(objects: ObjectStore, changes: readonly PathChange[]): PathChange[] {
  const rewritten = changes.filter(({ before, after }) => before?.hash !== after?.hash)
  const shown = rewritten.filter((change) => !change.private)
  const written = shown.filter(({ after }) => after?.hash)
  if (written.length === 0) return []
  const sources = rewritten
    .filter((change) => change.private && change.before?.hash)
    .sort((a, b) => a.path.split('/').length - b.path.split('/').length)
    .slice(0, MAX_SOURCES)
    .map(({ before }) => linesOf(objects, before))
  if (sources.length === 0) return []

  const sourcesOf = new Map<string, Set<string>[]>()
  for (const source of sources) {
    for (const line of source) if (!sourcesOf.get(line)?.push(source)) sourcesOf.set(line, [source])
  }
  for (const { before } of shown) for (const line of linesOf(objects, before)) sourcesOf.delete(line)

  return written.filter(({ after }) => {
    const lines = linesOf(objects, after)
    const shared = new Map<Set<string>, number>()
    for (const source of [...lines].flatMap((line) => sourcesOf.get(line) ?? []))
      shared.set(source, (shared.get(source) ?? 0) + 1)
    return [...shared].some(([source, count]) => count * 2 >= Math.min(source.size, lines.size))
  })
}

/** The lines at the start of a text, without those that are only punctuation. */
function linesOf(objects: ObjectStore, entry: Entry | undefined): Set<string> {
  if (!entry?.hash || !objects.has(entry.hash)) return new Set()
  const bytes = objects.read('blob', entry.hash).subarray(0, MAX_BYTES)
  const lines = isBinary(bytes) ? [] : bytes.toString().split(/\r?\n/)
  return new Set(lines.filter((line) => /[\p{L}\p{N}]/u.test(line)))
}
