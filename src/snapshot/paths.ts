import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path'

const MAX_LINKS = 40
const QUIETLY = { throwIfNoEntry: false } as const

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}

export function isAbsence(error: unknown): boolean {
  return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR'
}

/** Gives `undefined` where the file that `work` needs is not there. */
export function ifPresent<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch (error) {
    if (isAbsence(error)) return undefined
    throw error
  }
}

export function statOf(path: string): Stats | undefined {
  return ifPresent(() => lstatSync(path, QUIETLY))
}

export function namesIn(folder: string): string[] {
  return ifPresent(() => readdirSync(folder)) ?? []
}

/** Where an absolute path leads, also if nothing is there yet, or a link on the way dangles. */
export function realPathOf(path: string, links = 0): string {
  const real = ifPresent(() => realpathSync.native(path))
  if (real !== undefined) return real
  const folder = realPathOf(dirname(path), links)
  const place = join(folder, basename(path))
  if (links > MAX_LINKS || !statOf(place)?.isSymbolicLink()) return place
  return realPathOf(below(folder, readlinkSync(place)), links + 1)
}

/** Unlike `resolve`, it leaves `link/..` for the system to follow. */
export function below(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path
}

/** The path from `folder`, with forward slashes, or `undefined` if it lies outside. */
export function within(folder: string, path: string): string | undefined {
  const names = relative(folder, path).split(sep)
  return names[0] === '..' || isAbsolute(names[0] ?? '') ? undefined : names.join('/')
}

/** In paths within a worktree, `''` is the worktree itself. */
export function childOf(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0))
}

/** Outermost first, without the worktree. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path)
  return parent ? [...ancestorsOf(parent), parent] : []
}

export function isUnder(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`)
}

/** A folder sorts before all that is in it. */
export function byPath(a: { path: string }, b: { path: string }): number {
  return a.path < b.path ? -1 : Number(a.path > b.path)
}
