import { createHash } from 'node:crypto'
import { statOf } from '../../files.ts'
import { History, idOfLine } from './history.ts'
import { loosePathOf } from './object-files.ts'
import type { Pool } from './pool.ts'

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
