// The sandbox keeps a path from being made by putting an empty folder there while its commands run. Git does not see an
// empty folder, and snapshots take a placeholder for nothing.

import { readdirSync, type Stats } from 'node:fs'

/** Sticky and private, which makes no sense for a folder of the user's. */
export const PLACEHOLDER_MODE = 0o1700

/** The name of an empty folder that one command keeps in a placeholder. */
export const PLACEHOLDER_CLAIM: RegExp = /^\.belay-[0-9a-f]{16}$/

const [TYPE_AND_MODE_BITS, FOLDER] = [0o171777, 0o40000]

/** One that someone has put a file in is an ordinary folder from then on. */
export function isPlaceholder(path: string, { mode }: Pick<Stats, 'mode'>): boolean {
  if ((mode & TYPE_AND_MODE_BITS) !== (FOLDER | PLACEHOLDER_MODE)) return false
  try {
    return readdirSync(path).every((name) => PLACEHOLDER_CLAIM.test(name))
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ENOENT'
  }
}
