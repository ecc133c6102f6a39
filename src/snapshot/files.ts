import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { ifPresent } from './errors.ts'
import { below } from './paths.ts'

const MAX_LINKS = 40
const QUIETLY = { throwIfNoEntry: false } as const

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

/** Empty for anything but a file that can be read, which is how git treats its optional files. */
export function textOf(path: string): string {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : ''
  } catch {
    return ''
  }
}
