import { closeSync, constants, openSync, readlinkSync, readSync, type Stats } from 'node:fs'
import { isAbsolute } from 'node:path'
import { BelayError, type Uncovered } from '../../messages/index.ts'
import { codeOf, isNotFound } from '../errors.ts'
import { statOf } from '../files.ts'
import type { CoverageGap } from '../git/folders.ts'
import { FILE, FOLDER, LINK, typeOf } from '../git/modes.ts'
import { hashOf, type ObjectStore } from '../git/objects.ts'
import { ancestorsOf, isUnder, relativeWithin } from '../paths.ts'
import type { IgnoredOptions, SnapshotLimits } from '../port.ts'
import { type PathState, stampOf } from './path-state.ts'

export interface WorktreeSettings {
  /** Belay's data folder, which is never snapshotted. */
  root: string
  limits: Required<SnapshotLimits>
  ignored: Required<IgnoredOptions>
  /** Whether git's state is recorded. */
  git: boolean
}

/** A link or a pipe may have replaced the file since its `lstat`. These flags avoid following it or blocking on it. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK
/** Belay's own files, which are left out if the worktree is the data folder itself. */
const DATA_FILE_NAMES = [
  'snapshots',
  'background-commands',
  '.processes',
  'sessions.db',
  'sessions.db-wal',
  'sessions.db-shm',
]
const scratch = Buffer.allocUnsafe(2 ** 18)

/** Reads a worktree, never through a link. */
export class Worktree {
  readonly path: string
  readonly limits: Required<SnapshotLimits>
  readonly objects: ObjectStore
  /** The paths of Belay's own data, if it lies inside the worktree. */
  readonly #dataPaths: string[]

  /** `excluded` are further absolute paths that are neither read nor written. */
  constructor(path: string, objects: ObjectStore, { root, limits }: WorktreeSettings, excluded: readonly string[]) {
    this.path = path
    this.limits = limits
    this.objects = objects
    const data = relativeWithin(path, root)
    const others = excluded.flatMap((file) => relativeWithin(path, file) ?? [])
    this.#dataPaths = [...(data === '' ? DATA_FILE_NAMES : data ? [data] : []), ...others]
  }

  /** Whether a path is in a `.git`, in Belay's data or a side file of an undo. Those are neither read nor written. */
  isOffLimits(path: string): boolean {
    return /(^|\/)\.(git|belay-[0-9a-f]{16})(\/|$)/i.test(path) || this.#dataPaths.some((data) => isUnder(data, path))
  }

  absolute(path: string): string {
    if (isAbsolute(path)) return path
    return path ? `${this.path}/${path}` : this.path
  }

  isPresent(): boolean {
    return statOf(this.path)?.isDirectory() ?? false
  }

  assertPresent(): void {
    if (this.isPresent()) return
    throw new BelayError('worktree-missing', `The worktree ${this.path} is not a folder. Was it moved or deleted?`)
  }

  /** Paths come back from a database or from a caller, so they are checked before they are used. */
  assertWritable(path: string, mayBeOutside = false): void {
    const plain = (mayBeOutside ? path.replace(/^\//, '') : path)
      .split('/')
      .every((name) => name && name !== '.' && name !== '..' && !name.includes('\0'))
    if (plain && !this.isOffLimits(path)) return
    throw new BelayError('invalid-path', `${JSON.stringify(path)} is not a path that undo may change in ${this.path}.`)
  }

  /** Whether every name above a path is a real folder, and not a link. */
  isReachable(path: string): boolean {
    return ancestorsOf(path).every((folder) => statOf(this.absolute(folder))?.isDirectory())
  }

  /**
   * What is at a path now. A path below a link or a file counts as absent. Stores the content unless `store` is false.
   */
  stateAt(path: string, store = true): PathState {
    let stats: Stats | undefined
    try {
      stats = this.isReachable(path) ? statOf(this.absolute(path)) : undefined
    } catch (error) {
      if (codeOf(error) === 'ENAMETOOLONG') return undefined
      return { mode: 0, gap: { reason: 'unreadable', stamp: '' } }
    }
    if (!stats) return undefined
    const { mode } = stats
    if (typeOf(mode) === FOLDER) return { mode }
    const content = this.hash(this.absolute(path), stats, store)
    if (typeof content === 'string') return { mode, hash: content }
    return content && { mode, gap: { reason: content.reason, stamp: stampOf(stats) } }
  }

  /**
   * The hash of a file's or link's content, or the reason why it has none. Returns `undefined` if the path has gone.
   */
  hash(
    absolute: string,
    stats: Pick<Stats, 'mode' | 'size'>,
    store = true,
  ): string | Pick<CoverageGap, 'reason'> | undefined {
    const type = typeOf(stats.mode)
    if (type !== FILE && type !== LINK) return { reason: 'unreadable' }
    if (type === FILE && stats.size > this.limits.maxFileBytes) return { reason: 'too-large' }
    let data: Buffer
    try {
      data = type === LINK ? readlinkSync(absolute, 'buffer') : readBytes(absolute, stats.size)
    } catch (error) {
      return isNotFound(error) ? undefined : { reason: 'unreadable' }
    }
    return store ? this.objects.put('blob', data) : hashOf('blob', data)
  }

  uncovered(path: string, reason: Uncovered['reason'], skipped?: CoverageGap['skipped']): Uncovered {
    const whySkipped = {
      rebuilt: 'is ignored and left out of snapshots',
      'over-budget': 'is ignored and past the size budget',
      credentials: 'may hold credentials, which Belay never copies',
      special: 'is a pipe, a socket or a device',
    }
    const why: Partial<Record<Uncovered['reason'], string>> = {
      ignored: 'is ignored',
      'too-large': `is over ${this.limits.maxFileBytes} bytes`,
      'too-many-files': 'holds too much to snapshot',
      'outside-worktree': 'is outside the worktree',
    }
    const words = skipped ? whySkipped[skipped] : (why[reason] ?? 'cannot be read')
    return { path, reason, message: `${path} ${words}, so changes to it cannot be undone.` }
  }
}

/** Small files are read into a shared buffer, so the result is valid only until the next call. */
function readBytes(path: string, size: number): Buffer {
  const bytes = size <= scratch.length ? scratch : Buffer.allocUnsafe(size)
  const file = openSync(path, READ_FLAGS)
  try {
    let length = 0
    while (length < size) {
      const read = readSync(file, bytes, length, size - length, length)
      if (read === 0) break
      length += read
    }
    return bytes.subarray(0, length)
  } finally {
    closeSync(file)
  }
}
