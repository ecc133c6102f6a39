import { hostname } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { isWithin, real, statsAt } from './paths.ts'

const PACKAGES = { bwrap: 'bubblewrap', socat: 'socat', nsenter: 'util-linux' }

export function unavailable(why: string): BelayError {
  return new BelayError('sandbox-unavailable', `The sandbox cannot be set up, so nothing was run. ${why}`)
}

/** Finds a program that runs outside the sandbox. `npm run` puts the worktree on the PATH, so such folders are skipped. */
export function programFor(name: keyof typeof PACKAGES, writable: readonly string[]): string {
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const path = join(folder, name)
    if (!statsAt(path)) continue
    const isTrusted = !writable.some((root) => isWithin(root, real(folder)) || isWithin(root, real(path)))
    if (isTrusted) return path
  }
  // The machine may be the far side of a workspace.
  const install = `Install the package ${PACKAGES[name]} on the machine ${hostname()}, as with: apt install ${PACKAGES[name]}`
  throw unavailable(`There is no ${name} on the PATH, outside the folders that commands can write. ${install}`)
}
