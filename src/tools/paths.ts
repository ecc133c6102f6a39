import type { Stats } from 'node:fs'
import { readlink, realpath, stat } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { z } from 'zod'
import { BelayError } from '../messages/index.ts'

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

/** As many links as Linux follows. */
const MAX_LINKS = 40

/** Finds where `path` leads, and refuses if that is outside the worktree. */
export async function locate(worktree: string, path: string): Promise<Place> {
  const root = await realpath(worktree)
  const absolute = await follow(resolve(root, path), MAX_LINKS).catch((error) => explain(error, path))
  const inside = relative(root, absolute).replaceAll(sep, '/')
  // Whoever writes ~/ means the home folder, and a folder named ~ is a trap for the next `rm -r`.
  if (path.startsWith('~/') || inside === '..' || inside.startsWith('../') || isAbsolute(inside)) {
    throw new BelayError('outside-worktree', `${path} leads outside the worktree. Use a path inside ${root}.`)
  }
  return { root, absolute, path: inside || '.', stats: await stat(absolute).catch(unlessMissing) }
}

/** Like `realpath`, but also for a file that is yet to be made, or a link to one. */
async function follow(path: string, linksLeft: number): Promise<string> {
  const real = await realpath(path).catch(unlessMissing)
  if (real) return real
  const folder = await follow(dirname(path), linksLeft)
  const entry = join(folder, basename(path))
  const target = await readlink(entry).catch(unlessMissing)
  if (target === undefined) return entry
  if (linksLeft === 0) throw linkLoop(path)
  return follow(resolve(folder, target), linksLeft - 1)
}

function explain(error: NodeJS.ErrnoException, path: string): never {
  if (error.code === 'ELOOP') throw linkLoop(path)
  if (error.code === 'ENOTDIR') throw new BelayError('not-a-folder', `${path} uses a file as a folder. Check the path.`)
  throw error
}

function linkLoop(path: string): BelayError {
  return new BelayError('symlink-loop', `${path} is a loop of symbolic links.`)
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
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
