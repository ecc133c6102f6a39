import { constants, copyFileSync, linkSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { codeOf, ifPresent, isNotFound } from '../../errors.ts'
import { namesIn, statOf } from '../../files.ts'
import { isUnchanged, type Stamp, stampOf } from '../read/file-cache.ts'
import { objectFilesIn, objectFoldersIn } from './object-files.ts'
import type { Pool } from './pool.ts'

/** Where hard links are impossible, a repository's objects are copied only if they take at most this much in all. */
export const MAX_COPIED_BYTES = 256 * 2 ** 20

/** Links a repository's objects into the pool, so that they outlive `git gc --prune=now` and `rm -rf`. */
export class Preserver {
  /** The stamps of each subfolder and of its twin in the pool, when the twin was last known to hold all its files. */
  readonly #complete = new Map<string, [Stamp, Stamp]>()

  /** It throws if some objects could not be preserved. */
  preserve(pool: Pool, objectsDir: string): void {
    pool.create()
    let mayCopy = false
    for (const folder of objectFoldersIn(objectsDir)) {
      const [from, to] = [`${objectsDir}/${folder}`, `${pool.objectsDir}/${folder}`]
      const stamps: [Stamp, Stamp] = [stampOf(from), stampOf(to)]
      const known = this.#complete.get(from)
      if (known && isUnchanged(known[0], stamps[0].stats) && isUnchanged(known[1], stamps[1].stats)) continue
      if (!stamps[0].stats?.isDirectory()) continue
      if (!stamps[1].stats) mkdirSync(to, { recursive: true, mode: 0o700 })
      const present = new Set(namesIn(to))
      for (const name of objectFilesIn(objectsDir, folder)) {
        if (present.has(name) || tryLink(`${from}/${name}`, `${to}/${name}`)) continue
        if (!mayCopy) assertSmallEnough(objectsDir)
        mayCopy = true
        copy(`${from}/${name}`, `${to}/${name}`, pool.draftPath('copy'))
      }
      this.#complete.set(from, stamps)
    }
  }
}

/** Returns `false` if the file has to be copied instead. */
function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to)
    return true
  } catch (error) {
    return isNotFound(error) || codeOf(error) === 'EEXIST'
  }
}

function copy(from: string, to: string, draft: string): void {
  if (!statOf(from)?.isFile()) return
  rmSync(draft, { force: true })
  ifPresent(() => {
    copyFileSync(from, draft, constants.COPYFILE_FICLONE)
    renameSync(draft, to)
  })
}

function assertSmallEnough(objectsDir: string): void {
  let bytes = 0
  for (const folder of objectFoldersIn(objectsDir).reverse()) {
    for (const name of objectFilesIn(objectsDir, folder)) bytes += statOf(`${objectsDir}/${folder}/${name}`)?.size ?? 0
    if (bytes <= MAX_COPIED_BYTES) continue
    const limit = `${MAX_COPIED_BYTES / 2 ** 20} MiB`
    throw new Error(`they take over ${limit}, and cannot be hard-linked; keep Belay's data on the same file system`)
  }
}
