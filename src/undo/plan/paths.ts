// The paths that a person names in `paths` and `keep`.

import { isAbsolute, posix, relative, sep } from 'node:path'
import type { PatchPart } from '../../messages/index.ts'
import { BelayError, databaseOf } from '../../messages/index.ts'

/** Checks a list of paths, and gives each as a patch would: relative to the worktree, or absolute if it is outside. */
export function checkPaths(option: string, given: unknown, worktree: string): string[] {
  if (
    !Array.isArray(given) ||
    !given.every((path) => typeof path === 'string' && path !== '' && !path.includes('\0'))
  ) {
    throw new BelayError('invalid-path', `${option} must be an array of paths, none of them empty.`)
  }
  return given.map((path: string) => {
    const inner = (isAbsolute(path) ? relative(worktree, path) : path).split(sep).join('/')
    const plain = posix.normalize(inner).replace(/\/$/, '')
    // The repository above the worktree is the one thing outside it that has a relative path.
    const isOutside = plain.split('/')[0] === '..' && posix.basename(plain) !== '.git'
    return isOutside ? posix.join(worktree, plain) : plain
  })
}

/** A list of named paths. A name stands for itself, for all that is under it, and for the other files of its database. */
export class NamedPaths {
  readonly names: readonly string[]
  readonly #databases: ReadonlySet<string>
  /** The names, by the path that each stands for. */
  readonly #byPath = new Map<string, string[]>()
  /** The names, by each folder above them. */
  readonly #byFolder = new Map<string, string[]>()

  constructor(names: readonly string[], patches: readonly PatchPart[]) {
    this.names = names
    this.#databases = new Set(patches.flatMap(({ databases = [] }) => databases))
    const add = (index: Map<string, string[]>, key: string, name: string): unknown =>
      index.get(key)?.push(name) ?? index.set(key, [name])
    for (const name of names) {
      add(this.#byPath, this.#wholeOf(name), name)
      for (const folder of foldersAbove(name)) add(this.#byFolder, folder, name)
    }
  }

  /** The names that stand for `path`. */
  namesOf(path: string): string[] {
    if (this.names.length === 0) return []
    const isInside = !isAbsolute(path) && !path.startsWith('../')
    return [this.#wholeOf(path), ...foldersAbove(path), ...(isInside ? ['.'] : [])].flatMap(
      (key) => this.#byPath.get(key) ?? [],
    )
  }

  namesUnder(folder: string): string[] {
    return this.#byFolder.get(folder) ?? []
  }

  #wholeOf(path: string): string {
    return this.#databases.has(databaseOf(path)) ? databaseOf(path) : path
  }
}

/** Outermost first, without the worktree itself and the root. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/(?<=.)\//g)].map(({ index }) => path.slice(0, index))
}

export function notChanged(path: string, where: string): BelayError {
  const message = `The agent has no recorded change to ${JSON.stringify(path)} ${where}. Nothing was changed. Check the path.`
  return new BelayError('invalid-path', message)
}
