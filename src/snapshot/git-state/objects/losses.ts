// Notices when a repository loses objects that it needs, as when a stop cuts `rm -rf` short. Its refs and its index may
// then be as they were, so nothing else would show the damage.
import { isUnchanged, type Stamp, stampOf } from '../read/file-cache.ts'
import type { Blobs } from '../state/blobs.ts'
import { stagedObjectsOf, tipsOf } from '../state/roots.ts'
import type { GitState } from '../state/state.ts'
import { unlessGitFails } from './history.ts'
import { missingObjects } from './missing.ts'
import { objectFilesIn, objectFoldersIn } from './object-files.ts'
import type { Pool } from './pool.ts'

/** Remembers the files of one `objects` folder. */
export class ObjectFiles {
  #folders = new Map<string, { stamp: Stamp; names: string[] }>()

  /** Whether files have gone since the last look. It does not count those that `git gc` has put into a new pack. */
  haveShrunk(objectsDir: string): boolean {
    const earlier = this.#folders
    this.#folders = new Map()
    for (const folder of objectFoldersIn(objectsDir)) {
      const [known, stamp] = [earlier.get(folder), stampOf(`${objectsDir}/${folder}`)]
      const isKnown = known && isUnchanged(known.stamp, stamp.stats)
      this.#folders.set(folder, isKnown ? known : { stamp, names: objectFilesIn(objectsDir, folder) })
    }
    const hasNameBeyond = (one: string[] = [], other: string[] = []): boolean => {
      if (one === other) return false
      const others = new Set(other)
      return one.some((name) => !others.has(name))
    }
    if (hasNameBeyond(this.#folders.get('pack')?.names, earlier.get('pack')?.names)) return false
    return [...earlier].some(([folder, { names }]) => hasNameBeyond(names, this.#folders.get(folder)?.names))
  }
}

/** Whether the pool has objects that the repository needs and lacks. It walks the whole history. */
export function lacksObjects(pool: Pool, blobs: Blobs, objectsDir: string, state: GitState): boolean {
  const roots = [...tipsOf(state), ...stagedObjectsOf(blobs, state)]
  const missing = unlessGitFails(() => missingObjects(pool, objectsDir, { roots, present: [], shallow: state.shallow }))
  return missing !== undefined && missing.length > 0
}
