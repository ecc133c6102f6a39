import { createHash } from 'node:crypto'
import { join } from 'node:path'

/** Where a worktree's snapshots are kept, under the data folder `root`. `worktree` has no links in it. */
export function repositoryPathOf(root: string, worktree: string): string {
  return join(root, 'snapshots', shortDigest(worktree))
}

/** A name for a file or a ref, from text that may hold any character. */
export function shortDigest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 24)
}
