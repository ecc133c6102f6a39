import { lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'

/** Git's settings are far smaller. A command may have put anything in their place. */
const MAX_TEXT_BYTES = 2 ** 20

export function isWithin(folder: string, path: string): boolean {
  return folder === '/' || path === folder || path.startsWith(`${folder}/`)
}

/** The folders above a path, innermost first. */
export function foldersAbove(path: string): string[] {
  const parent = dirname(path)
  return parent === path ? [] : [parent, ...foldersAbove(parent)]
}

export function expand(path: string, from: string): string {
  return path === '~' || path.startsWith('~/') ? join(homedir(), path.slice(1)) : resolve(from, path)
}

/** Follows the links in as much of a path as exists. */
export function real(path: string): string {
  const found = attempt(() => statSync(path, { throwIfNoEntry: false }) && realpathSync.native(path))
  return found ?? (dirname(path) === path ? path : join(real(dirname(path)), basename(path)))
}

/** Does not follow a link at the end. */
export function statsAt(path: string): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }))
}

/** The text of a small regular file, or else nothing. */
export function textAt(path: string): string {
  const stats = statsAt(real(path))
  return (stats?.isFile() && stats.size <= MAX_TEXT_BYTES && attempt(() => readFileSync(path, 'utf8'))) || ''
}

export function pathsIn(folder: string): string[] {
  return (statsAt(folder) && attempt(() => readdirSync(folder).map((name) => join(folder, name)))) ?? []
}

/** For a look at a path that may be missing or closed to this user. A command could not reach such a path either. */
export function attempt<Value>(look: () => Value): Value | undefined {
  try {
    return look()
  } catch {
    return undefined
  }
}
