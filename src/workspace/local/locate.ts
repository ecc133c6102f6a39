import type { Stats } from 'node:fs'
import { realpath, stat } from 'node:fs/promises'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { followLinks } from '../../permissions/index.ts'
import type { Entry, WorkspacePath } from '../workspace.ts'

/** A path inside the worktree, with every symlink resolved. */
export interface Location extends Entry {
  /** The real path of the worktree. */
  root: string
  absolute: string
  /** Absent if nothing exists at the path. */
  stats: Stats | undefined
  sandbox: WorkspacePath['sandbox']
}

/** Finds where `path` leads, and refuses if that is outside the worktree, or hidden by the sandbox. */
export async function locate({ worktree, path, sandbox }: WorkspacePath): Promise<Location> {
  const root = await realpath(worktree)
  const absolute = await followLinks(resolve(root, path))
  if (absolute === undefined) throw new BelayError('symlink-loop', `${path} is a loop of symbolic links.`)
  const inside = relative(root, absolute).replaceAll(sep, '/')
  // A leading ~/ means the home folder. Taking it literally would create a folder named ~, which is dangerous to remove.
  if (path.startsWith('~/') || inside === '..' || inside.startsWith('../') || isAbsolute(inside)) {
    throw new BelayError('outside-worktree', `${path} leads outside the worktree. Use a path inside ${root}.`)
  }
  if (sandbox) (await import('../sandbox/index.ts')).assertReadable(sandbox, { root, absolute }, path)
  const stats = await stat(absolute).catch((error) => unlessMissing(error, path))
  return { root, absolute, path: inside || '.', kind: kindOf(stats), stats, sandbox }
}

function kindOf(stats: Stats | undefined): Entry['kind'] {
  if (!stats) return 'missing'
  if (stats.isDirectory()) return 'folder'
  return stats.isFile() ? 'file' : 'special'
}

function unlessMissing(error: NodeJS.ErrnoException, path: string): undefined {
  if (error.code === 'ENOTDIR') throw new BelayError('not-a-folder', `${path} uses a file as a folder. Check the path.`)
  if (error.code !== 'ENOENT') throw error
}
