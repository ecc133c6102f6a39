import { posix } from 'node:path'
import { appliedPatches, netChanges, withoutPaths } from '../../messages/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'
import { changedPaths } from '../changed-paths.ts'
import type { Selection } from './selection.ts'

/**
 * The new folders that an undo leaves out, and from which all that the agent put there has since been removed. A report
 * names a new folder through what is in it, so it has to name these themselves.
 */
export async function emptiedFolders(
  { messages, undone, whyLeftOut }: Selection,
  operations: () => UndoOperations,
): Promise<string[]> {
  const patches = appliedPatches(messages).map((patch) => withoutPaths(patch, undone.after[patch.id]))
  const listed = new Set(changedPaths(patches))
  const folders = new Set(
    netChanges(patches.flatMap(({ changes, outside = [] }) => [...changes, ...outside])).flatMap(
      ({ path, before, after }) => (after && !before && !listed.has(path) && whyLeftOut(path) ? path : []),
    ),
  )
  if (folders.size === 0) return []
  const asked = [...folders, ...[...listed].filter((path) => folders.has(posix.dirname(path)))]
  const present = await presentAmong(asked, operations)
  const filled = new Set(present.map((path) => posix.dirname(path)))
  return present.filter((path) => folders.has(path) && !filled.has(path))
}

/** An undo of the conversation alone must work where the files cannot be reached. All then count as present. */
async function presentAmong(paths: string[], operations: () => UndoOperations): Promise<string[]> {
  try {
    const gone = new Set(await operations().absent(paths))
    return paths.filter((path) => !gone.has(path))
  } catch {
    return paths
  }
}
