// A log is a row of numbered segments in the snapshot store. The recorder appends to the last one, and any process may
// read those that it has closed. A segment is a file of records, one JSON line each, and the content that they point to.

import { join } from 'node:path'
import type { Heads, Uncovered } from '../../messages/index.ts'
import type { ProcessIdentity } from '../../process/identity.ts'
import type { CoverageGap } from '../git/folders.ts'
import { shortDigest } from '../repository/location.ts'

/** What was at a path. A folder has only its mode. */
export interface Saved {
  mode: number
  /** The content's offset and length in the segment's `data` file. */
  data?: [number, number]
  /** The number of the segment's file that holds the content. */
  file?: number
  /** The file was only moved, so its content was not copied. This names the file, whatever its path. */
  moved?: string
  gap?: CoverageGap
}

/** A record's path is relative to the worktree, or absolute if it is outside. A missing `state` means no file. */
export type LogRecord =
  | { at: 'start'; recorder: ProcessIdentity; heads: Heads }
  /** The command is about to change the path, or has let go of it. */
  | { at: 'before' | 'after'; path: string; time: number; state?: Saved | undefined }
  /** The command is about to change the path again, and it is as the command left it. */
  | { at: 'again'; path: string }
  /** The command is about to overwrite or delete a file that it had only moved. */
  | { at: 'content'; moved: string; state: Saved }
  /** The same as `before` and `after`, for git's state. `id` is that of the stored state. */
  | {
      at: 'git-before' | 'git-after'
      path: string
      time: number
      id?: string | undefined
      head?: string | undefined
      problems: string[]
    }
  /** `isLoss` is set if the command may have destroyed something that was not saved. */
  | { at: 'missed'; uncovered: Uncovered; isLoss: boolean }

/** Makes the recorder close the segments that it is writing. */
export const CUT_SIGNAL = 'SIGUSR2'

export function logsOf(repository: string, owner: string): string {
  return join(repository, 'logs', shortDigest(owner))
}

/** `open` holds a segment's records while it is written, and is renamed to `closed`. */
export function segmentFile(log: string, segment: number, part: 'open' | 'closed' | 'data' | number): string {
  return `${log}.${segment}.${part}`
}

/** A name that is not UTF-8 loses some of its bytes as text, and the recorder then finds nothing under it. */
export function mayBeMisspelt(path: string): boolean {
  return path.includes('\uFFFD')
}
