// Puts preserved objects back into a repository. Adding objects changes no meaning, so it is never rolled back.
import { createHash } from 'node:crypto'
import { renameSync } from 'node:fs'
import { namesIn, statOf } from '../../files.ts'
import { History, idOfLine } from '../objects/history.ts'
import { loosePathOf, objectFilesIn } from '../objects/object-files.ts'
import type { Pool } from '../objects/pool.ts'
import type { GitFolder } from './git-folder.ts'

const EMPTY_TREES = ['sha1', 'sha256'].map((format) => createHash(format).update('tree 0\0').digest('hex'))

export interface WantedObjects {
  roots: readonly string[]
  /** Tips whose whole history the repository has. */
  present: readonly string[]
  shallow: readonly string[]
}

/** The objects that are wanted and preserved, but not in the repository, as lines of `git rev-list --objects`. */
export function missingObjects(pool: Pool, objectsDir: string, { roots, present, shallow }: WantedObjects): string[] {
  const lines = new History(pool, { alternates: [objectsDir], shallow }).objects(roots, present)
  const available = lines.filter((line) => !line.startsWith('?'))
  const found = new History(pool, { primary: objectsDir }).lookUp(available.map(idOfLine))
  // Git claims to have the empty tree in every repository, but `git fsck` wants it stored.
  const isMissing = (id: string | undefined): boolean =>
    !id || (EMPTY_TREES.includes(id) && !statOf(`${objectsDir}/${loosePathOf(id)}`))
  return available.filter((_, at) => isMissing(found[at]))
}

/** Links the pool's loose objects, and packs the others. Each file arrives whole, from `staging`. */
export function addObjects(
  pool: Pool,
  target: GitFolder,
  staging: GitFolder,
  lines: readonly string[],
  isPartial: boolean,
): void {
  const moveIn = (file: string): void =>
    renameSync(staging.pathOf(`objects/${file}`), target.prepare(`objects/${file}`))
  // A partial clone accepts a missing object only if a pack that is marked as a promisor refers to it.
  const isLoose = (line: string): boolean => !isPartial && !!statOf(`${pool.objectsDir}/${loosePathOf(idOfLine(line))}`)
  const packed: string[] = []
  for (const line of lines) {
    const file = loosePathOf(idOfLine(line))
    if (!isLoose(line)) packed.push(line)
    else {
      staging.link(`${pool.objectsDir}/${file}`, `objects/${file}`)
      moveIn(file)
    }
  }
  if (packed.length === 0) return
  const folder = staging.makeFolder('objects/pack')
  const view = { primary: staging.pathOf('objects'), alternates: [pool.objectsDir] }
  pool.git(['pack-objects', '-q', '--delta-base-offset', `${folder}/pack`], packed, view)
  for (const name of objectFilesIn(view.primary, 'pack')) {
    if (isPartial && name.endsWith('.pack')) {
      const marker = `pack/${name.replace(/pack$/, 'promisor')}`
      staging.create(`objects/${marker}`, Buffer.alloc(0))
      moveIn(marker)
    }
    staging.adopt(`${folder}/${name}`)
    moveIn(`pack/${name}`)
  }
}

export function isPartialClone(commonDir: string): boolean {
  return namesIn(`${commonDir}/objects/pack`).some((name) => name.endsWith('.promisor'))
}
