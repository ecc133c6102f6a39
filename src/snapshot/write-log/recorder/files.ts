import { fstatSync, type Stats } from 'node:fs'
import { isOpenForWriting } from '../../../process/seccomp/index.ts'
import { mayBeMisspelt, type Saved } from '../format.ts'
import type { LogSettings } from '../protocol.ts'
import type { Journal } from './journal.ts'
import type { Change } from './pending.ts'
import type { Place, Places } from './places.ts'
import { isUntouched, type Look, lookOf, save, statsAt, unsaved, withFile } from './save.ts'
import { MAX_SMALL_BYTES } from './segment.ts'

/**
 * What a call is about to do to a path. `replace` puts another file there. `move` takes the file to another path that is
 * saved, `move-within` does that to the folder around it, and `move-out` takes it anywhere else.
 */
export type Intent = 'write' | 'create' | 'remove' | 'mode' | 'replace' | 'move' | 'move-within' | 'move-out'

/** After this many changes in a row to one file, its After is taken only as often as `COPY_RATE` allows. */
const BUSY_FILE_CHANGES = 4
/** In bytes per millisecond. Without it, a loop that appends to a file would copy all of it each time. */
const COPY_RATE = 1_000
const MAX_COPY_DELAY_MS = 2_000
/** The files in moved folders are copied until a log has spent this much on them, at `MIN_COPY_COST` or more for each. */
const [MOVE_COPY_BYTES, MIN_COPY_COST] = [2 ** 20, 4_096]
/** After this many more paths, those whose change is over are forgotten. Each takes about 400 bytes. */
const MAX_REMEMBERED = 3_000

interface FileChange extends Change {
  path: string
  place: Place
  /** How the command left it. It is absent while its After is still to be taken. */
  left: Look | 'gone' | undefined
  /** When its last After was taken. */
  takenAt: number
  count: number
  /** The segment's file for its Before, while that may be a link to the live file. */
  linked: number | undefined
  hasOtherLinks: boolean
}

/** Saves the Before and the After of each path that a log's commands change. */
export class FileChanges {
  readonly #journal: Journal
  readonly #places: Places
  readonly #limits: LogSettings['limits']
  /** The paths of the current segment: all that are still changing, and the latest of the others. */
  #changes = new Map<string, FileChange>()
  #addedSinceForgetting = 0
  /** The files that were only moved, and whose content has not been copied. */
  readonly #moved = new Set<string>()
  #leftForMoves: number

  constructor(journal: Journal, places: Places, limits: LogSettings['limits']) {
    this.#journal = journal
    this.#places = places
    this.#limits = limits
    this.#leftForMoves = Math.min(MOVE_COPY_BYTES, limits.maxLoggedBytes / 16)
  }

  /** The change to a path that is going on, if another call on the path has nothing to add to it. */
  ongoing(path: string): Change | undefined {
    const known = this.#changes.get(path)
    return known && !known.left && known.linked === undefined && this.#moved.size === 0 ? known : undefined
  }

  /** Saves what a call is about to change. Returns `undefined` if the call cannot change the path. */
  begin(path: string, place: Place, intent: Intent): Change | undefined {
    const known = this.#changes.get(path)
    const stats = statsAt(path)
    if ((!known || known.left) && !mayChange(intent, stats) && !mayBeMisspelt(path)) return undefined
    const change = known ?? this.#newChange(path, place)
    change.hasOtherLinks = stats !== undefined && stats.nlink > 1
    this.#journal.guard(this.#places.nameOf(path), () => {
      this.#unshare(change)
      if (stats?.isFile() && place === 'saved') this.#followMove(path, stats, intent, !known)
      if (!known || known.left) this.#saveBefore(change, stats, intent === 'remove' || intent === 'replace')
    })
    return change
  }

  /** Whether the file had any when `begin` last looked at it. */
  hasOtherLinks(path: string): boolean {
    return this.#changes.get(path)?.hasOtherLinks ?? false
  }

  /** Takes every After now. Returns the changes that are still going on, for `carryOver`. */
  finishAll(now: number): FileChange[] {
    const open = [...this.#changes.values()].filter(({ left }) => !left)
    this.#changes = new Map()
    return open.filter((change) => this.#saveAfter(change, now, true) || change.calls > 0)
  }

  /** Begins a change of the last segment again, in the next. */
  carryOver(change: FileChange): void {
    this.#changes.set(change.path, change)
    change.left = undefined
    this.#journal.guard(this.#places.nameOf(change.path), () => this.#saveBefore(change, statsAt(change.path), false))
  }

  #newChange(path: string, place: Place): FileChange {
    if (++this.#addedSinceForgetting > MAX_REMEMBERED) this.#forgetFinished()
    const tryFinish = (now: number): boolean => change.left !== undefined || !this.#saveAfter(change, now, false)
    const change: FileChange = {
      path,
      place,
      calls: 0,
      left: undefined,
      takenAt: 0,
      count: 0,
      linked: undefined,
      hasOtherLinks: false,
      tryFinish,
    }
    this.#changes.set(path, change)
    return change
  }

  /** If the command changes one of them again, that only costs another copy of it, as a new Before. */
  #forgetFinished(): void {
    // A path's first Before may be written ahead of the records that wait, so its last After must not be among them.
    this.#journal.flush()
    this.#changes = new Map([...this.#changes].filter(([, { left, calls }]) => !left || calls > 0))
    this.#addedSinceForgetting = 0
  }

  /** A move of a large folder or file copies nothing, until the command is about to destroy what it moved. */
  #followMove(path: string, stats: Stats, intent: Intent, isNew: boolean): void {
    const moved = identityOf(stats)
    const isWorthIt = intent === 'move-within' || (intent === 'move' && stats.size > MAX_SMALL_BYTES)
    if (isWorthIt && isNew && !this.#spendOnCopy(stats)) this.#moved.add(moved)
    else if (!isWorthIt && intent !== 'mode' && this.#moved.delete(moved)) {
      const { segment } = this.#journal
      const state = withFile(
        path,
        stats,
        (fd, stats) => stats && save(segment, this.#limits, { path, stats, fd, isDoomed: false }),
      )
      if (state) this.#journal.store({ at: 'content', moved, state })
    }
  }

  /** Only a copy outlasts someone else's editing or deleting the moved file while the command runs. */
  #spendOnCopy({ size }: Stats): boolean {
    const cost = Math.max(size, MIN_COPY_COST)
    if (cost > this.#leftForMoves) return false
    this.#leftForMoves -= cost
    return true
  }

  #saveBefore(change: FileChange, stats: Stats | undefined, isDoomed: boolean): void {
    const path = this.#places.nameOf(change.path)
    const goesOn = change.left !== undefined && isUntouched(change.left === 'gone' ? undefined : change.left, stats)
    change.left = undefined
    change.count++
    if (goesOn) this.#journal.store({ at: 'again', path })
    else {
      const state = withFile(change.path, stats, (fd, stats) => stats && this.#stateOf(change, stats, fd, isDoomed))
      const record = { at: 'before', path, time: Date.now(), state } as const
      if (!state && change.count === 1) this.#journal.segment.addAhead(record)
      else this.#journal.store(record)
      if (isDoomed) change.linked = state?.file
    }
  }

  /** Returns whether the command may still be writing the file. Unless `isForced`, nothing is saved then. */
  #saveAfter(change: FileChange, now: number, isForced: boolean): boolean {
    const path = this.#places.nameOf(change.path)
    let isHeld = false
    let stats = statsAt(change.path)
    const delay = change.count > BUSY_FILE_CHANGES ? Math.min((stats?.size ?? 0) / COPY_RATE, MAX_COPY_DELAY_MS) : 0
    if (!isForced && now < change.takenAt + delay) return true
    this.#journal.guard(path, () =>
      withFile(change.path, stats, (fd, found) => {
        isHeld = fd !== undefined && isOpenForWriting(fd) !== false
        if (isHeld && !isForced) return
        this.#unshare(change)
        // The last write may have come after the first look.
        stats = fd === undefined ? found : fstatSync(fd)
        const state = stats && this.#stateOf(change, stats, fd, false)
        this.#journal.segment.add({ at: 'after', path, time: Date.now(), state })
      }),
    )
    if (isHeld && !isForced) return true
    change.left = stats ? lookOf(stats) : 'gone'
    change.takenAt = now
    return isHeld
  }

  #stateOf({ path, place }: FileChange, stats: Stats, fd: number | undefined, isDoomed: boolean): Saved {
    if (place === 'listed' && !stats.isDirectory())
      return this.#places.nameOf(path) === path
        ? unsaved(stats, 'outside-worktree', 'credentials')
        : unsaved(stats, 'ignored')
    const moved = this.#moved.size > 0 && identityOf(stats)
    if (moved && this.#moved.has(moved)) return { mode: stats.mode, moved }
    return save(this.#journal.segment, this.#limits, { path, stats, fd, isDoomed })
  }

  #unshare(change: FileChange): void {
    const { linked } = change
    change.linked = undefined
    if (linked !== undefined) this.#journal.segment.unshare(linked)
  }
}

/** A call that is bound to fail changes nothing, and neither does a write to a device or a pipe. */
function mayChange(intent: Intent, stats: Stats | undefined): boolean {
  if (intent === 'write') return !stats || stats.isFile()
  return intent === 'replace' || (intent === 'create') === (stats === undefined)
}

/** An inode's number alone may be used again. */
function identityOf({ ino, birthtimeMs }: Stats): string {
  return `${ino} ${birthtimeMs}`
}
