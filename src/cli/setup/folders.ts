// Folders on this machine. The one that a command is run in may be missing, since the agent can delete its own.
import { realpathSync, statSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { UsageError } from '../exit.ts'
import type { SessionFlags } from './flags.ts'

/** The real path of `--cwd`, so that a folder has the same sessions by whichever path it is reached. */
export function folderOf({ cwd = '.' }: SessionFlags): string {
  if (isFolder(cwd)) return realpathSync(cwd)
  throw notAFolder(cwd)
}

/** Like `folderOf`, but the folder need not exist. */
export function placeOf({ cwd = '.' }: SessionFlags): string {
  if (!cwd) throw notAFolder(cwd)
  return realPathOf(resolve(cwd))
}

export function notAFolder(cwd: string): UsageError {
  return new UsageError(`--cwd names "${cwd}", which is not a folder.`)
}

/** If the shell stands in a folder that has been deleted, leaves it, and gives the flags that stand for having stayed. */
export function leaveDeletedFolder({ cwd = '.', dataDir, workspace }: SessionFlags): SessionFlags {
  try {
    process.cwd()
    return {}
  } catch {
    const { PWD, BELAY_DATA_DIR } = process.env
    if (!PWD || !isAbsolute(PWD))
      throw new UsageError('The current folder has been deleted. Go to another, and name it with --cwd.')
    process.chdir('/')
    const data = dataDir || BELAY_DATA_DIR
    return { ...(workspace === undefined && { cwd: resolve(PWD, cwd) }), ...(data && { dataDir: resolve(PWD, data) }) }
  }
}

/** Follows the links in as much of an absolute path as exists. */
export function realPathOf(path: string): string {
  try {
    return realpathSync(path)
  } catch {
    return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path))
  }
}

/** Whether `path` is `folder` or something under it. */
export function isWithin(folder: string, path: string): boolean {
  const inner = relative(folder, path)
  return inner.split(sep)[0] !== '..' && !isAbsolute(inner)
}

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory()
  } catch {
    return false
  }
}
