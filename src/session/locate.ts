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
  // This throws if the worktree's changes could not be recorded.
  const state = fileSystem?.snapshotState({ worktree })
  if (await isFolder(worktree)) return { worktree: resolve(worktree), home: here }
  // A file system with a `run` of its own may have its files anywhere.
  if (state && fileSystem?.run !== LocalFileSystemRuntime.prototype.run) return { worktree: state.worktree }
  throw new BelayError('invalid-worktree', `The worktree ${worktree} is not a folder. Create it first.`)
}
