import type { Stats } from 'node:fs'
import { realpath, stat } from 'node:fs/promises'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { z } from 'zod'
import { BelayError } from '../messages/index.ts'
import { followLinks } from '../permissions/index.ts'

export const filePath = z.string().min(1).describe('The path of the file, relative to the worktree')

/** A path inside the worktree, with every symlink resolved. */
export interface Place {
  /** The real path of the worktree. */
  root: string
  absolute: string
  /** Relative to the root, with forward slashes. */
  path: string
  /** Absent where nothing is there yet. */
  stats: Stats | undefined
}

/** Finds where `path` leads, and refuses if that is outside the worktree. */
export async function locate(worktree: string, path: string): Promise<Place> {
  const root = await realpath(worktree)
  const absolute = await followLinks(resolve(root, path))
  if (absolute === undefined) throw new BelayError('symlink-loop', `${path} is a loop of symbolic links.`)
  const inside = relative(root, absolute).replaceAll(sep, '/')
  // Whoever writes ~/ means the home folder, and a folder named ~ is a trap for the next `rm -r`.
  if (path.startsWith('~/') || inside === '..' || inside.startsWith('../') || isAbsolute(inside)) {
    throw new BelayError('outside-worktree', `${path} leads outside the worktree. Use a path inside ${root}.`)
  }
  return {
    root,
    absolute,
    path: inside || '.',
    stats: await stat(absolute).catch((error) => unlessMissing(error, path)),
  }
}

function unlessMissing(error: NodeJS.ErrnoException, path: string): undefined {
  if (error.code === 'ENOTDIR') throw new BelayError('not-a-folder', `${path} uses a file as a folder. Check the path.`)
  if (error.code !== 'ENOENT') throw error
}

/** The stats of a regular file. Anything else is refused: opening a named pipe would block for ever. */
export function fileStats({ path, stats }: Place): Stats {
  if (!stats) throw notFound(path)
  if (stats.isDirectory()) throw new BelayError('not-a-file', `${path} is a folder. List its files with glob.`)
  if (!stats.isFile()) throw new BelayError('not-a-file', `${path} is a pipe, socket or device, not a regular file.`)
  return stats
}

export function notFound(path: string): BelayError {
  return new BelayError('not-found', `${path} does not exist. Look for it with glob.`)
}
