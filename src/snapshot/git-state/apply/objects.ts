// Puts preserved objects back into a repository. Adding objects changes no meaning, so it is never rolled back.
import { renameSync } from 'node:fs'
import { namesIn, statOf } from '../../files.ts'
import { idOfLine } from '../objects/history.ts'
import { loosePathOf, objectFilesIn } from '../objects/object-files.ts'
import type { Pool } from '../objects/pool.ts'
import type { GitFolder } from './git-folder.ts'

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
