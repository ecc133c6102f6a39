import type { Entry, FileDiff, PathChange } from '../../messages/index.ts'
// biome-ignore lint/style/noRestrictedImports: the entry file would load every tool, and zod, into the worker
import { unifiedDiff } from '../../tools/diff.ts'
import { isFolder } from '../git/modes.ts'
import type { ObjectStore } from '../git/objects.ts'
import { isSameState } from '../scan/path-state.ts'
import { mergeEntries } from './merge.ts'
import { isBinary } from './merge-text.ts'

/** A file's states before and after one or more consecutive changes. */
type Span = Pick<PathChange, 'before' | 'after'>

/** A diff of larger files is of no use to a reader, and would swell the session. */
const MAX_TEXT_BYTES = 4 * 2 ** 20

/** The net effect of patches on each file, oldest patch first. */
export function diffChanges(objects: ObjectStore, patches: readonly (readonly PathChange[])[]): FileDiff[] {
  const files = new Map<string, Span[]>()
  const privateFiles = new Set(patches.flat().flatMap((change) => (change.private ? change.path : [])))
  for (const change of patches.flat()) {
    const next = { before: fileOf(change.before), after: fileOf(change.after) }
    if (!next.before && !next.after) continue
    const spans = files.get(change.path) ?? []
    const last = spans.pop()
    files.set(change.path, [...spans, ...(last ? joinSpans(objects, last, next) : [next])])
  }
  return [...files.keys()].sort().flatMap((file): FileDiff[] => {
    const spans = (files.get(file) ?? []).filter(({ before, after }) => !isSameState(before, after))
    const [before, after] = [spans[0]?.before, spans.at(-1)?.after]
    if (!before && !after) return []
    const status = before ? (after ? 'modified' : 'deleted') : 'added'
    if (privateFiles.has(file)) {
      return [
        { file, patch: sizesOf(objects, file, { before, after }), additions: 0, deletions: 0, status, private: true },
      ]
    }
    const texts = spans.map((span) => patchTextOf(objects, file, span))
    const lines = texts.flatMap((text) => (text.includes('\n@@ ') ? text.slice(text.indexOf('\n@@ ')).split('\n') : []))
    const count = (mark: string): number => lines.filter((line) => line.startsWith(mark)).length
    return [{ file, patch: texts.join(''), additions: count('+'), deletions: count('-'), status }]
  })
}

/**
 * Joins two spans of a file into one. An edit that someone else made between them is merged into both sides, so that
 * the diff does not show it. If that merge conflicts, the spans stay separate.
 */
function joinSpans(objects: ObjectStore, first: Span, second: Span): Span[] {
  if (isSameState(first.before, first.after)) return [second]
  if (isSameState(first.after, second.before)) return [{ before: first.before, after: second.after }]
  const before = mergeEntries(objects, first.after, second.before, first.before)
  if (before) return [{ before, after: second.after }]
  const after = mergeEntries(objects, second.before, first.after, second.after)
  return after ? [{ before: first.before, after }] : [first, second]
}

function sizesOf(objects: ObjectStore, file: string, { before, after }: Span): string {
  const header = unifiedDiff(before ? `a/${file}` : '/dev/null', after ? `b/${file}` : '/dev/null', '', '')
  const [old, fresh] = [before, after].map((entry) => (entry?.hash ? objects.sizeOf(entry.hash) : 0))
  return `${header}Private files differ (${old} bytes before, ${fresh} after)\n`
}

function patchTextOf(objects: ObjectStore, file: string, { before, after }: Span): string {
  const [from, to] = [before ? `a/${file}` : '/dev/null', after ? `b/${file}` : '/dev/null']
  const header = unifiedDiff(from, to, '', '')
  if (before && after && before.hash === after.hash) {
    return `old mode ${before.mode.toString(8)}\nnew mode ${after.mode.toString(8)}\n${header}`
  }
  const read = (entry: Entry | undefined): Buffer => (entry?.hash ? objects.read('blob', entry.hash) : Buffer.alloc(0))
  const [old, fresh] = [read(before), read(after)]
  if (isBinary(old) || isBinary(fresh)) return `${header}Binary files differ\n`
  if (Math.max(old.length, fresh.length) > MAX_TEXT_BYTES) return `${header}Large files differ\n`
  return unifiedDiff(from, to, old.toString(), fresh.toString())
}

function fileOf(entry: Entry | undefined): Entry | undefined {
  return isFolder(entry) ? undefined : entry
}
