import { readdirSync, readFileSync, readlinkSync, type Stats } from 'node:fs'
import { ifPresent } from '../../errors.ts'
import { statOf } from '../../files.ts'
import { same } from '../state/compare.ts'

export interface Listed {
  name: string
  isFolder: boolean
}

/** A path's `lstat`, and whether any later write is sure to change it. */
export interface Stamp {
  stats: Stats | undefined
  isReliable: boolean
}

interface Cached extends Stamp {
  value: unknown
  /** The bytes are kept while the stamp is unreliable, so that reading them again need not mean parsing them again. */
  data?: Buffer | undefined
}

export function stampOf(path: string): Stamp {
  const now = Date.now()
  const stats = statOf(path)
  // A second write within one tick of the file system's clock leaves the times unchanged, so recent times cannot be
  // trusted. Some file systems count in whole seconds, or in steps of two.
  return { stats, isReliable: !stats || now - stats.ctimeMs > (stats.ctimeMs % 1000 === 0 ? 2_100 : 25) }
}

export function isUnchanged({ stats: a, isReliable }: Stamp, b: Stats | undefined): boolean {
  if (!isReliable || !a || !b) return isReliable && a === b
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode
}

/** Remembers what the last pass over a git folder made of each file and folder. */
export class FileCache {
  #previous = new Map<string, Cached>()
  #current = new Map<string, Cached>()
  #watched = new Map<string, Stamp>()
  #rechecks = new Map<string, () => boolean>()

  /** Starts a pass. Whatever it does not ask for is forgotten, because the store may then prune its content. */
  begin(): void {
    this.#previous = this.#current
    this.#current = new Map()
    this.#watched = new Map()
    this.#rechecks = new Map()
  }

  /** Whether every path that the last pass watched is still as it was. */
  isFresh(): boolean {
    for (const [path, stamp] of this.#watched) {
      if (isUnchanged(stamp, statOf(path))) continue
      const fresh = stampOf(path)
      if (!this.#rechecks.get(path)?.()) return false
      this.#watched.set(path, fresh)
    }
    return this.#watched.size > 0
  }

  /**
   * Returns what `read` gives. If the path is later rewritten and `read` still gives the same, the cache stays fresh.
   * `git status` rewrites the index and its folder like that, and should not cost a pass over every ref.
   */
  tolerateRewrites<T>(path: string, read: () => T): T {
    const value = read()
    this.#rechecks.set(path, () => same(read(), value))
    return value
  }

  /** Makes `isFresh` check the path. */
  watch(path: string): Stats | undefined {
    return this.#stamp(path, true).stats
  }

  /** A folder's sorted names. Anything else, a link included, has none. */
  list(path: string, isWatched = true): readonly Listed[] {
    const stamp = this.#stamp(path, isWatched)
    if (!stamp.stats?.isDirectory()) return []
    const known = this.#known(path)
    const read = (): Listed[] =>
      (ifPresent(() => readdirSync(path, { withFileTypes: true })) ?? [])
        .map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() }))
        .sort((a, b) => (a.name < b.name ? -1 : 1))
    const value = known && isUnchanged(known, stamp.stats) ? (known.value as Listed[]) : read()
    this.#current.set(path, { ...stamp, value })
    return value
  }

  /** Parses a file, or the target of a link. Each path must always be read with the same `parse`. */
  read<T>(path: string, parse: (data: Buffer, stats: Stats) => T, isWatched = true): T | undefined {
    const stamp = this.#stamp(path, isWatched)
    const { stats } = stamp
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined
    const known = this.#known(path)
    if (known && isUnchanged(known, stats)) {
      this.#current.set(path, known)
      return known.value as T
    }
    const data = ifPresent(() => (stats.isFile() ? readFileSync(path) : readlinkSync(path, 'buffer')))
    if (!data) return undefined
    const value =
      known?.stats?.mode === stats.mode && known.data?.equals(data) ? (known.value as T) : parse(data, stats)
    this.#current.set(path, { ...stamp, value, data: stamp.isReliable ? undefined : data })
    return value
  }

  #known(path: string): Cached | undefined {
    return this.#current.get(path) ?? this.#previous.get(path)
  }

  #stamp(path: string, isWatched: boolean): Stamp {
    const stamp = stampOf(path)
    // The first stamp is kept, so that a write during the pass makes the next one read again.
    if (isWatched && !this.#watched.has(path)) this.#watched.set(path, stamp)
    return stamp
  }
}
