import { renameSync, rmdirSync, rmSync, unlinkSync } from 'node:fs'
import { namesIn, statOf } from '../../files.ts'
import { ownedName } from '../../repository/claims.ts'
import { folderFor, type Location } from '../read/location.ts'
import { GitFolder } from './git-folder.ts'
import { isAbandoned, lockText, removeIfAbandoned, takeLock } from './locks.ts'

/** Replaces a file of the repository, or deletes it if there is no `data`. */
export interface Edit {
  name: string
  data?: Buffer | undefined
  mode?: number | undefined
}

const STAGING = 'belay-'
const RECURSIVE = { recursive: true, force: true } as const

/** Changes files in one repository under git's locks. All new content is written before the first file changes. */
export class Transaction {
  readonly #location: Location
  readonly #threadId: string
  readonly #maker: string
  readonly #folders = new Map<string, GitFolder>()
  readonly #locked = new Set<string>()
  #staged: (Edit & { draft?: string })[] = []
  #staging: GitFolder | undefined

  constructor(location: Location, threadId: string) {
    this.#location = location
    this.#threadId = threadId
    this.#maker = ownedName(threadId)
  }

  folderOf(name: string): GitFolder {
    const root = folderFor(this.#location, name)
    const folder = this.#folders.get(root) ?? new GitFolder(root)
    this.#folders.set(root, folder)
    return folder
  }

  read(name: string): Buffer | undefined {
    return this.folderOf(name).read(name)
  }

  /** A temporary folder in the repository, from which files can be renamed into place. */
  get staging(): GitFolder {
    if (!this.#staging) {
      const common = this.folderOf('config')
      this.#staging = new GitFolder(common.makeFolder(STAGING + this.#maker), common.ownership)
      this.#staging.create('lock', lockText(this.#maker))
    }
    return this.#staging
  }

  /** Removes what an interrupted transaction on the files `names` left behind. */
  clearLeftovers(names: readonly string[]): void {
    const { commonDir } = this.#location
    const isLeft = (name: string): boolean =>
      /^belay-\w{8}_\d+_/.test(name) && isAbandoned(name.slice(STAGING.length), this.#threadId)
    const folders = namesIn(commonDir).filter(isLeft)
    // The folder is the first thing that a transaction makes and the last that it removes.
    if (folders.length === 0) return
    for (const name of names) {
      const folder = this.folderOf(name)
      if (!folder.isBlocked(name)) removeIfAbandoned(folder.pathOf(`${name}.lock`), this.#threadId)
      folder.pruneParents(name)
    }
    for (const name of folders) rmSync(`${commonDir}/${name}`, RECURSIVE)
  }

  /** Takes the locks that git would take for these files. Returns whether any of them is new. */
  lock(names: readonly string[]): boolean {
    const { size } = this.#locked
    for (const name of names) {
      const folder = this.folderOf(name)
      // While the ref `a` exists, `a/b` cannot be locked, nor can anyone create it.
      if (!hasLock(name) || this.#locked.has(name) || folder.isBlocked(name)) continue
      const marker = this.staging.pathOf('lock')
      const lock = folder.prepare(`${name}.lock`)
      removeIfAbandoned(lock, this.#threadId)
      takeLock(lock, marker)
      this.#locked.add(name)
    }
    return this.#locked.size > size
  }

  stage(edits: readonly Edit[]): void {
    this.#staged = edits.map((edit, at) => {
      const { staging } = this
      if (!edit.data) return edit
      const stats = statOf(this.folderOf(edit.name).pathOf(edit.name))
      return {
        ...edit,
        draft: staging.create(`draft-${at}`, edit.data, edit.mode ?? (stats?.isFile() ? stats.mode : undefined)),
      }
    })
  }

  /** Makes the staged edits, in order. */
  commit(): void {
    for (const { name, draft } of this.#staged) {
      const folder = this.folderOf(name)
      if (draft) {
        // The ref `a` may take the place of the folder that held `a/b`, and still holds its lock.
        for (const locked of this.#locked) if (locked.startsWith(`${name}/`)) this.#unlock(locked)
        const path = folder.prepare(name)
        if (statOf(path)?.isDirectory()) removeEmptyFolders(path)
        renameSync(draft, path)
      } else if (!folder.isBlocked(name) && statOf(folder.pathOf(name))?.isDirectory() === false) {
        unlinkSync(folder.pathOf(name))
      }
    }
  }

  /** Releases the locks and removes the temporary folder. If this fails, `clearLeftovers` finishes it. */
  close(names: readonly string[]): void {
    if (this.#staging) for (const name of new Set([...this.#locked, ...names])) this.#unlock(name)
    rmSync(`${this.#location.commonDir}/${STAGING}${this.#maker}`, RECURSIVE)
  }

  #unlock(name: string): void {
    const folder = this.folderOf(name)
    if (this.#locked.has(name)) rmSync(folder.pathOf(`${name}.lock`), { force: true })
    this.#locked.delete(name)
    folder.pruneParents(name)
  }
}

function hasLock(name: string): boolean {
  return /^(HEAD|index|config|config\.worktree|packed-refs|shallow|refs\/(stash|heads\/.*|tags\/.*))$/.test(name)
}

/** It throws if there is a file anywhere below `path`. */
function removeEmptyFolders(path: string): void {
  for (const name of namesIn(path)) if (statOf(`${path}/${name}`)?.isDirectory()) removeEmptyFolders(`${path}/${name}`)
  rmdirSync(path)
}
