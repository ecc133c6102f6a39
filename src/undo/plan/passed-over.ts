import type { Message, PathChange } from '../../messages/index.ts'
import { patchesIn } from '../../messages/index.ts'
import type { Journal } from '../../record/index.ts'
import { foldersAbove } from './paths.ts'

/**
 * The versions of files that an undo of several calls passes over, and that may hold a person's work. Each is the `before`
 * of a change, the latest first. They are on disk neither before the undo nor after it, and the next prompt deletes the
 * patches that lead to them, so only the trash can keep them.
 */
export function versionsPassedOver(
  messages: readonly Message[],
  { undone, changes, overwritten }: Pick<Journal, 'undone' | 'changes' | 'overwritten'>,
): PathChange[] {
  // Only a path that several of the undone patches have can have a version between them.
  const [seen, repeated] = [new Set<string>(), new Set<string>()]
  for (const paths of Object.values(undone?.after ?? {}))
    for (const path of paths) (seen.has(path) ? repeated : seen).add(path)
  const displaced = Object.keys(undone?.after ?? {}).length > 1 ? withoutPlace(seen, changes) : new Set<string>()
  if (repeated.size + displaced.size === 0) return []
  const mayBeLost = (path: string): boolean => repeated.has(path) || displaced.has(path)
  const keyOf = (path: string, hash: string | undefined): string => `${hash} ${path}`
  const safe = new Set(
    changes.flatMap(({ path, before, after }) =>
      mayBeLost(path) ? [keyOf(path, before?.hash), keyOf(path, after?.hash)] : [],
    ),
  )
  const [written, isOverwritten] = [new Set(changes.map(({ path }) => path)), new Set(overwritten)]
  const previous = new Map<string, { hash: string | undefined; wasCompared: boolean }>()
  const versions: PathChange[] = []
  for (const { id, how, changes, outside = [] } of patchesIn(messages)) {
    const [was, is] = [new Set(undone?.before[id]), new Set(undone?.after[id])]
    for (const { after, ...version } of [...changes, ...outside]) {
      const { path, before } = version
      if (!mayBeLost(path) || !is.has(path) || was.has(path)) continue
      const last = previous.get(path)
      previous.set(path, { hash: after?.hash, wasCompared: how !== 'declared' })
      // The first version is the one that comes back, if it has a place.
      if (!last && !displaced.has(path)) safe.add(keyOf(path, before?.hash))
      if (!before?.hash || safe.has(keyOf(path, before.hash))) continue
      // An edit between two calls is merged, unless it is overwritten or the file is already as it was before them all.
      const isMerged = written.has(path) && !isOverwritten.has(path) && !displaced.has(path)
      // An edit during a command counts as the command's.
      if (last && !last.wasCompared && (last.hash === before.hash || isMerged)) continue
      safe.add(keyOf(path, before.hash))
      versions.push(version)
    }
  }
  return versions.reverse()
}

/** The paths where no file can be once `changes` are made: those under a file, and those that are folders. */
function withoutPlace(paths: ReadonlySet<string>, changes: readonly PathChange[]): Set<string> {
  const [files, folders] = [new Set<string>(), new Set<string>()]
  for (const { path, after } of changes) {
    if (!after) continue
    if (after.hash) files.add(path)
    else folders.add(path)
    for (const folder of foldersAbove(path)) folders.add(folder)
  }
  return new Set([...paths].filter((path) => folders.has(path) || foldersAbove(path).some((above) => files.has(above))))
}
