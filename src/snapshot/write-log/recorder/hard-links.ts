import { readdirSync, type Stats } from 'node:fs'
import type { Places } from './places.ts'
import { statsAt } from './save.ts'

/** Commands wait for the search, so it ends here. The turn's sweep names a link that lies deeper. */
const MAX_SEARCHED = 100_000

/** Knows which paths are links of one file, since a write through one changes them all. */
export class HardLinks {
  readonly #places: Places
  /** The paths that have been links of each inode. Some may be another file's by now. */
  readonly #paths = new Map<number, Set<string>>()
  #hasSearched = false

  constructor(places: Places) {
    this.#places = places
  }

  get knowsAny(): boolean {
    return this.#paths.size > 0
  }

  /** Call it before `to` is made a link of `from`. */
  link(from: string, to: string): void {
    const stats = statsAt(from)
    if (stats) this.#pathsOf(stats).add(from).add(to)
  }

  /** Call it before `from` is moved. */
  move(from: string, to: string): void {
    if (this.knowsAny) this.#paths.get(statsAt(from)?.ino ?? 0)?.add(to)
  }

  /** The file's other links. The first time that some are unknown, it searches the worktree. */
  othersOf(path: string): string[] {
    const stats = statsAt(path)
    if (!stats?.isFile() || stats.nlink === 1) return []
    const others = [...this.#pathsOf(stats)].filter((other) => other !== path && isSameFile(stats, statsAt(other)))
    if (this.#hasSearched || others.length + 1 >= stats.nlink) return others
    this.#hasSearched = true
    this.#search()
    return this.othersOf(path)
  }

  #search(): void {
    const folders = [this.#places.worktree]
    let left = MAX_SEARCHED
    for (const folder of folders) {
      for (const name of namesIfReadable(folder)) {
        if (left-- === 0) return
        const path = `${folder}/${name}`
        const stats = name === '.git' ? undefined : statsAt(path)
        if (stats?.isDirectory() && this.#places.mayHoldRecorded(path)) folders.push(path)
        else if (stats?.isFile() && stats.nlink > 1) this.#pathsOf(stats).add(path)
      }
    }
  }

  #pathsOf({ ino }: Stats): Set<string> {
    const paths = this.#paths.get(ino) ?? new Set()
    this.#paths.set(ino, paths)
    return paths
  }
}

function isSameFile(a: Stats, b: Stats | undefined): boolean {
  return a.ino === b?.ino && a.dev === b.dev
}

function namesIfReadable(folder: string): string[] {
  try {
    return readdirSync(folder)
  } catch {
    return []
  }
}
