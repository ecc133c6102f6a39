import { closeSync, constants, lstatSync, openSync, readlinkSync, type Stats } from 'node:fs'
import { isOpenForWriting } from '../../../process/seccomp/index.ts'
import { codeOf, isNotFound } from '../../errors.ts'
import type { CoverageGap } from '../../git/folders.ts'
import { stampOf } from '../../scan/path-state.ts'
import type { Saved } from '../format.ts'
import type { LogSettings } from '../protocol.ts'
import { MAX_SMALL_BYTES, type SegmentWriter } from './segment.ts'

const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK
const NO_THROW = { throwIfNoEntry: false } as const
/** Large files get only this share of the budget, so that they cannot crowd out a small one such as `.env`. */
const LARGE_SHARE = 7 / 8

/** A path's `lstat`. If the recorder cannot reach the path, neither can the command. */
export function statsAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, NO_THROW)
  } catch {
    return undefined
  }
}

/**
 * Opens a regular file for reading, and gives `work` no descriptor if that is not allowed. If someone has removed or
 * replaced the file since `stats` were taken, `work` gets what is there now.
 */
export function withFile<T>(
  path: string,
  stats: Stats | undefined,
  work: (fd: number | undefined, stats: Stats | undefined) => T,
): T {
  let fd: number | undefined
  try {
    fd = stats?.isFile() ? openSync(path, READ_FLAGS) : undefined
  } catch (error) {
    if (!isNotFound(error) && !['EACCES', 'EPERM', 'ELOOP', 'EAGAIN'].includes(codeOf(error) ?? '')) throw error
    const fresh = statsAt(path)
    if (!isUntouched(stats, fresh)) return withFile(path, fresh, work)
  }
  try {
    return work(fd, stats)
  } finally {
    if (fd !== undefined) closeSync(fd)
  }
}

export interface Source {
  path: string
  stats: Stats
  /** As `withFile` gives it. */
  fd: number | undefined
  /** Whether the command is about to delete or replace it. */
  isDoomed: boolean
}

/** Saves what is at a path in the segment, if the budget allows. */
export function save(
  segment: SegmentWriter,
  limits: LogSettings['limits'],
  { path, stats, fd, isDoomed }: Source,
): Saved {
  const { mode, size } = stats
  if (stats.isDirectory()) return { mode }
  if (stats.isSymbolicLink()) {
    const target = readlinkSync(path, 'buffer')
    return { mode, data: segment.addData(target, target.length) }
  }
  if (fd === undefined) return unsaved(stats, 'unreadable', stats.isFile() ? undefined : 'special')
  const isSmall = size <= MAX_SMALL_BYTES
  if (size > limits.maxLoggedFileBytes) return unsaved(stats, 'too-large')
  if (segment.size + size > limits.maxLoggedBytes * (isSmall ? 1 : LARGE_SHARE)) return unsaved(stats, 'too-many-files')
  if (isSmall) return { mode, data: segment.addData(fd, size) }
  // A file with another link or an open writer can still change after it is deleted.
  const mayLink = isDoomed && stats.nlink === 1 && isOpenForWriting(fd) === false
  return { mode, file: segment.addFile(path, size, mayLink) }
}

export function unsaved(stats: Stats, reason: CoverageGap['reason'], skipped?: CoverageGap['skipped']): Saved {
  return { mode: stats.mode, gap: { reason, stamp: stats.isFile() ? stampOf(stats) : '', skipped } }
}

/** What `isUntouched` needs of an `lstat`. It is a sixth of the size, which counts where one is kept for every path. */
export type Look = Pick<Stats, 'mode' | 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>

export function lookOf({ mode, ino, size, mtimeMs, ctimeMs }: Stats): Look {
  return { mode, ino, size, mtimeMs, ctimeMs }
}

/** Whether nothing has changed a path between two looks. A folder's times change with its contents, which do not count. */
export function isUntouched(a: Look | undefined, b: Stats | undefined): boolean {
  if (!a || !b) return a === b
  if (a.mode !== b.mode) return false
  return b.isDirectory() || (a.ino === b.ino && a.size === b.size && a.mtimeMs === b.mtimeMs && a.ctimeMs === b.ctimeMs)
}
