import {
  chmodSync,
  constants,
  copyFileSync,
  lchownSync,
  linkSync,
  mkdirSync,
  readFileSync,
  rmdirSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { BelayError } from '../../../messages/index.ts'
import { codeOf } from '../../errors.ts'
import { namesIn, statOf } from '../../files.ts'
import { LINK, typeOf } from '../../git/modes.ts'
import { ancestorsOf } from '../../paths.ts'
import { isPlainPath } from '../read/location.ts'

/** Who owns new files, and the mode of new folders. */
export interface Ownership {
  uid: number
  gid: number
  mode: number
}

/** Writes within one folder of the user's. It never leaves the folder, and follows no link in it. */
export class GitFolder {
  readonly root: string
  readonly ownership: Ownership

  /** By default, new files get the owner and permissions of `root`, as they do in a shared repository. */
  constructor(root: string, ownership?: Ownership) {
    const { uid = 0, gid = 0, mode = 0o755 } = ownership ?? statOf(root) ?? {}
    this.root = root
    this.ownership = { uid, gid, mode: (mode & 0o2777) | 0o700 }
  }

  pathOf(name: string): string {
    if (isPlainPath(name)) return `${this.root}/${name}`
    throw new BelayError(
      'snapshot-damaged',
      `A stored git state names the path ${name}, which leads out of ${this.root}. Abandon this undo.`,
    )
  }

  /** Whether a file or link is in the place of one of the folders on the way to `name`. */
  isBlocked(name: string): boolean {
    return ancestorsOf(name).some((parent) => statOf(this.pathOf(parent))?.isDirectory() === false)
  }

  /** The bytes of a regular file. */
  read(name: string): Buffer | undefined {
    const path = this.pathOf(name)
    return !this.isBlocked(name) && statOf(path)?.isFile() ? readFileSync(path) : undefined
  }

  /** Creates the folders on the way to `name`, and returns its absolute path. */
  prepare(name: string): string {
    const path = this.pathOf(name)
    for (const parent of ancestorsOf(name)) this.#makeOneFolder(this.pathOf(parent))
    return path
  }

  makeFolder(name: string): string {
    const path = this.prepare(name)
    this.#makeOneFolder(path)
    return path
  }

  /** Creates a file or link that does not exist yet. */
  create(name: string, data: Buffer, mode = this.ownership.mode & 0o666): string {
    const path = this.prepare(name)
    if (typeOf(mode) === LINK) symlinkSync(data, path)
    else {
      writeFileSync(path, data, { flag: 'wx', mode: 0o600 })
      chmodSync(path, mode & 0o777)
    }
    this.adopt(path)
    return path
  }

  /** Creates a hard link to `source`, or a copy where that is impossible. */
  link(source: string, name: string): string {
    const path = this.prepare(name)
    try {
      linkSync(source, path)
    } catch {
      copyFileSync(source, path, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE)
    }
    this.adopt(path)
    return path
  }

  /** Gives what root created to the repository's owner. */
  adopt(path: string): void {
    const { uid, gid } = this.ownership
    if (process.getuid?.() !== 0 || (uid === 0 && gid === 0)) return
    try {
      lchownSync(path, uid, gid)
    } catch (error) {
      // Some mounts have no owners to set.
      if (!['EPERM', 'EINVAL', 'ENOTSUP'].includes(codeOf(error) ?? '')) throw error
    }
  }

  /** Removes the empty folders on the way to `name`, apart from those that git expects. */
  pruneParents(name: string): void {
    if (this.isBlocked(name)) return
    for (const parent of ancestorsOf(name).reverse()) {
      if (/^(refs(\/heads|\/tags)?|logs|hooks|info)$/.test(parent) || namesIn(this.pathOf(parent)).length > 0) return
      if (statOf(this.pathOf(parent))) rmdirSync(this.pathOf(parent))
    }
  }

  #makeOneFolder(path: string): void {
    const stats = statOf(path)
    if (stats && !stats.isDirectory()) {
      throw new BelayError(
        'git-blocked',
        `${path} is a file or link where git needs a folder. Move it away, and try again.`,
      )
    }
    if (!stats) {
      mkdirSync(path)
      if (((statOf(path)?.mode ?? 0) & 0o2777) !== this.ownership.mode) chmodSync(path, this.ownership.mode)
    }
    // A crash may have come between making the folder and giving it away.
    if (!stats || stats.uid === 0) this.adopt(path)
  }
}
