import { readlink, realpath } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join, sep } from 'node:path'

/** As many links as Linux follows. */
const MAX_LINKS = 40

/**
 * Like `realpath`, but also for a file that is yet to be made, or a link to one. Gives `undefined` for a loop of links.
 * Permission rules and the local workspace both use it, so that a rule checks the path that is really written.
 */
export async function followLinks(path: string, budget = { links: MAX_LINKS }): Promise<string | undefined> {
  const real = await realpath(path).catch(() => undefined)
  if (real || dirname(path) === path) return real ?? path
  const folder = await followLinks(dirname(path), budget)
  if (folder === undefined) return undefined
  const entry = join(folder, basename(path))
  const target = await readlink(entry).catch(() => undefined)
  if (target === undefined) return entry
  return budget.links-- > 0 ? followLinks(below(folder, target), budget) : undefined
}

/** Joins two paths. Unlike `resolve`, it leaves `link/..` for the system to follow. */
export function below(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}${sep}${path}`
}
