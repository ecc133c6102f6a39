import type { Entry, Message, PatchPart, RevertOptions, UndonePaths } from '../../messages/index.ts'
import { appliedPatches, patchesIn, pathsOf, withoutPaths } from '../../messages/index.ts'
import type { Point } from './boundaries.ts'
import { earliest, messagesFrom, pointAt } from './boundaries.ts'
import type { NamedPaths } from './paths.ts'
import { notChanged } from './paths.ts'

/** The changes that a request is about. */
export interface Range {
  /** Where the earliest of them is. */
  point: Point | undefined
  has(patch: PatchPart, path: string): boolean
}

/** All changes from the request's boundary on, or those of `paths`. Without a boundary, each path has one of its own. */
export function rangeOf(
  messages: readonly Message[],
  { messageId, partId }: RevertOptions,
  paths: NamedPaths | undefined,
  pending: UndonePaths,
): Range {
  const points = new Map<string, { point: Point; ids: Set<string> }>()
  const from = (start: string): { point: Point; ids: Set<string> } => {
    const point = points.get(start)?.point ?? pointAt(messages, { messageId: start, partId })
    const known = points.get(start) ?? {
      point,
      ids: new Set(patchesIn(messagesFrom(messages, point)).map(({ id }) => id)),
    }
    points.set(start, known)
    return known
  }
  if (!paths) {
    const { point, ids } = from(String(messageId))
    return { point, has: ({ id }) => ids.has(id) }
  }

  const latest = messageId === undefined ? latestChanges(messages, paths, pending) : undefined
  const startOf = (name: string): string => {
    const start = messageId ?? latest?.get(name)
    if (start === undefined) throw notChanged(name, 'that is still in effect')
    return start
  }
  const point = earliest(
    messages,
    [...new Set(paths.names.map(startOf))].map((start) => from(start).point),
  )
  const patches = appliedPatches(messagesFrom(messages, point))
  assertAllChanged(paths, patches)
  const folders = foldersMadeOrRemoved(patches)
  // A file goes back together with the folders that were made or removed for it.
  const namesOf = (path: string): string[] => [
    ...paths.namesOf(path),
    ...(folders.has(path) ? paths.namesUnder(path) : []),
  ]
  return { point, has: ({ id }, path) => namesOf(path).some((name) => from(startOf(name)).ids.has(id)) }
}

/** A misspelt path must be refused: in `keep`, it would let the file that was meant be taken back. */
export function assertAllChanged(paths: NamedPaths, patches: readonly PatchPart[]): void {
  const changed = new Set(paths.names.length > 0 ? patches.flatMap(pathsOf).flatMap((path) => paths.namesOf(path)) : [])
  const unchanged = paths.names.find((name) => !changed.has(name))
  if (unchanged !== undefined) throw notChanged(unchanged, 'from that turn on')
}

/** For each name, the last message with a change to it that is not undone. The agent's own come before any on request. */
function latestChanges(messages: readonly Message[], paths: NamedPaths, pending: UndonePaths): Map<string, string> {
  const [own, onRequest] = [new Map<string, string>(), new Map<string, string>()]
  for (const message of messages) {
    for (const patch of appliedPatches([message])) {
      const names = pathsOf(withoutPaths(patch, pending[patch.id])).flatMap((path) => paths.namesOf(path))
      for (const name of names) (patch.onRequest ? onRequest : own).set(name, message.id)
    }
  }
  return new Map([...onRequest, ...own])
}

export function foldersMadeOrRemoved(patches: readonly PatchPart[]): Set<string> {
  const changes = patches.flatMap(({ changes, outside = [], onRequest }) => [
    ...changes,
    ...outside,
    ...(onRequest?.changes ?? []),
  ])
  const isFolder = (entry: Entry | undefined): boolean => entry !== undefined && entry.hash === undefined
  return new Set(changes.flatMap(({ path, before, after }) => (isFolder(before) === isFolder(after) ? [] : path)))
}
