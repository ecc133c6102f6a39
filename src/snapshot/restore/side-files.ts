// Side files hold the content that is about to be swapped in, and the content that has been swapped out. Each is named
// after its path and its content, so a roll-back finds the old content under the name that it would have staged it at.

import { createHash } from 'node:crypto'
import { chmodSync, lchownSync, lstatSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Entry, PathChange } from '../../messages/index.ts'
import { statOf } from '../files.ts'
import { isFolder, LINK, typeOf } from '../git/modes.ts'
import { ancestorsOf, childOf, parentOf } from '../paths.ts'
import { isSameState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import { withWritableFolders } from './read-only-folders.ts'

export class SideFiles {
  readonly #worktree: Worktree
  readonly #changes: readonly PathChange[]
  /** The folders that the changes create or remove, which therefore cannot hold a side file. */
  readonly #passingFolders: ReadonlySet<string>

  constructor(worktree: Worktree, changes: readonly PathChange[]) {
    this.#worktree = worktree
    this.#changes = changes
    this.#passingFolders = new Set(
      changes.flatMap(({ path, before, after }) => (isFolder(before) === isFolder(after) ? [] : path)),
    )
  }

  /** The side file for `entry`: in the nearest folder above `path` that exists both before and after the changes. */
  pathOf(path: string, { mode, hash }: Entry): string {
    const outermostPassing = ancestorsOf(path).find((folder) => this.#passingFolders.has(folder))
    return childOf(parentOf(outermostPassing ?? path), nameFor(`${path}\0${mode}\0${hash}`))
  }

  /** Writes the side file for a file or link, unless it is there already and whole. */
  stage(path: string, entry: Entry & { hash: string }): void {
    const side = this.pathOf(path, entry)
    if (isSameState(this.#worktree.stateAt(side, false), entry)) return
    const absolute = this.#worktree.absolute(side)
    const bytes = this.#worktree.objects.read('blob', entry.hash)
    const isLink = typeOf(entry.mode) === LINK
    withWritableFolders(this.#worktree, [absolute], () => {
      rmSync(absolute, { force: true })
      if (isLink) symlinkSync(bytes, absolute)
      else writeFileSync(absolute, bytes, { flag: 'wx', mode: 0o600 })
    })
    keepOwner(absolute, this.#worktree.absolute(path))
    if (!isLink) chmodSync(absolute, entry.mode & 0o7777)
  }

  /** The side files that exist. */
  present(): string[] {
    const all = this.#changes.flatMap(({ path, before, after }) => [
      ...[before, after].flatMap((entry) => (entry?.hash ? this.pathOf(path, entry) : [])),
      // Format 1 named its drafts after the path alone, and a crash may have left one.
      childOf(parentOf(path), nameFor(path)),
    ])
    return [...new Set(all)].filter((side) => statOf(this.#worktree.absolute(side)) && this.#worktree.isReachable(side))
  }

  /** One that cannot be removed does not keep the others. Its error is thrown at the end. */
  removeAll(): void {
    const errors: unknown[] = []
    for (const side of this.present()) {
      const absolute = this.#worktree.absolute(side)
      try {
        withWritableFolders(this.#worktree, [absolute], () => rmSync(absolute, { recursive: true }))
      } catch (error) {
        errors.push(error)
      }
    }
    if (errors.length > 0) throw errors[0]
  }
}

function nameFor(text: string): string {
  return `.belay-${createHash('sha1').update(text).digest('hex').slice(0, 16)}`
}

/** When running as root, gives `created` the owner of what is at `model`, or of its own folder, so that the user can edit it. */
export function keepOwner(created: string, model?: string): void {
  if (process.getuid?.() !== 0) return
  const { uid, gid } = (model && statOf(model)) || lstatSync(dirname(created))
  try {
    lchownSync(created, uid, gid)
  } catch {
    // Some mounts refuse, and the content matters more than the owner.
  }
}
