import { basename, dirname, join, relative, resolve } from 'node:path'
import { readTextOrEmpty } from '../../files.ts'
import { checkoutAround } from '../../git/checkout.ts'
import { ancestorsOf } from '../../paths.ts'
import type { Places } from './places.ts'

const DOT_GIT = /^.*?\/\.git(?=\/|$)/

/** Tells which repositories a change to a path is about. Each is named as in a patch, by the path of its `.git`. */
export class Repositories {
  readonly #places: Places
  /** The checkout around the worktree. Its git folder may be anywhere, as for a linked worktree. */
  readonly #own: { name: string; folder: string } | undefined

  constructor(places: Places) {
    const checkout = checkoutAround(places.worktree)
    this.#places = places
    this.#own = checkout && { name: relative(places.worktree, join(checkout.top, '.git')), folder: checkout.commonDir }
  }

  /** It is `undefined` for a path that is in no git folder, and `foreign` for one of a repository that undo leaves alone. */
  at(path: string): { names: string[]; foreign?: string } | undefined {
    const own = this.#own && `${path}/`.startsWith(`${this.#own.folder}/`) ? [this.#own.name] : []
    const dotGit = path.includes('/.git') ? DOT_GIT.exec(path)?.[0] : undefined
    if (!dotGit) return own.length > 0 ? { names: own } : undefined
    const names = [dotGit, ...checkoutsKeptIn(dotGit, path)].flatMap((place) => this.#nameOf(place) ?? [])
    if (own.length + names.length > 0) return { names: [...new Set([...own, ...names])] }
    // `git status` rewrites the index, and that is no change.
    const isChange = this.#places.of(path) !== 'skipped' && !/^index(\.lock)?$/.test(basename(path))
    return { names: [], ...(isChange && { foreign: dotGit }) }
  }

  #nameOf(dotGit: string): string | undefined {
    const name = relative(this.#places.worktree, dotGit)
    if (/^(\.\.\/)+\.git$/.test(name)) return name
    return name.startsWith('../') || this.#places.of(dotGit) === 'skipped' ? undefined : name
  }
}

/** The `.git` of each submodule or linked worktree whose own git folder, inside `dotGit`, holds the path. */
function checkoutsKeptIn(dotGit: string, path: string): string[] {
  const inner = path.slice(dotGit.length + 1)
  if (!/^(modules|worktrees)\//.test(inner)) return []
  return ancestorsOf(inner).flatMap((name) => {
    const folder = join(dotGit, name)
    const top = /^\s*worktree = (.+)/m.exec(readTextOrEmpty(join(folder, 'config')))?.[1]
    const pointer = top
      ? join(top, '.git')
      : basename(dirname(folder)) === 'worktrees' && readTextOrEmpty(join(folder, 'gitdir'))
    return pointer ? resolve(folder, pointer.trim()) : []
  })
}
