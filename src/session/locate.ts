import { resolve } from 'node:path'
import { BelayError, type SessionInfo } from '../messages/index.ts'
import { type FileSystemRuntime, LocalFileSystemRuntime } from '../snapshot/index.ts'
import { isFolder } from './move.ts'

type Place = Partial<Pick<SessionInfo, 'worktree' | 'home'>>

/** Checks where a new session is to work. `fileSystem` is absent where a pool's workers have the files. */
export async function locate(
  { worktree, home }: Place,
  here: string | undefined,
  fileSystem: FileSystemRuntime | undefined,
): Promise<Place> {
  if (worktree === undefined) return { home }
  // A folder on another host cannot be checked from here.
  if (home && home !== here) return { worktree, home }
  const isHere = await isFolder(worktree)
  // A file system with a `run` of its own may have its files anywhere.
  const mayBeAway = fileSystem && fileSystem.run !== LocalFileSystemRuntime.prototype.run
  if (!isHere && !mayBeAway)
    throw new BelayError('invalid-worktree', `The worktree ${worktree} is not a folder. Create it first.`)
  // This throws if the worktree's changes could not be recorded.
  const state = fileSystem?.snapshotState({ worktree })
  return isHere ? { worktree: resolve(worktree), home: here } : { worktree: state?.worktree }
}
