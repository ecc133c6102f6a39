import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { ifPresent } from './errors.ts'
import { joinUnresolved } from './paths.ts'

const MAX_LINKS = 40
const NO_THROW = { throwIfNoEntry: false } as const

/** The path's `lstat`, or `undefined` if it does not exist. */
export function statOf(path: string): Stats | undefined {
  return ifPresent(() => lstatSync(path, NO_THROW))
}

export function namesIn(folder: string): string[] {
  // Node sorts the names by itself, and Bun does not.
  return ifPresent(() => readdirSync(folder).sort()) ?? []
}

/** Resolves the links in an absolute path. Unlike `realpath`, it accepts missing paths and dangling links. */
export function realPathOf(path: string, links = 0): string {
  const real = ifPresent(() => realpathSync.native(path))
  if (real !== undefined) return real
  const folder = realPathOf(dirname(path), links)
  const place = join(folder, basename(path))
  if (links > MAX_LINKS || !statOf(place)?.isSymbolicLink()) return place
  return realPathOf(joinUnresolved(folder, readlinkSync(place)), links + 1)
}

/** Returns `''` unless the path is a readable file, which is how git treats its optional files. */
export function readTextOrEmpty(path: string): string {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : ''
  } catch {
    return ''
  }
}
