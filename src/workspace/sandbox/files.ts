// The policy, as the file tools obey it. They run in Belay's own process, outside the sandbox.

import { join, relative } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { followLinks } from '../../permissions/index.ts'
import type { Launch } from './confinement.ts'
import { PROTECTED } from './explain.ts'
import { isWithin } from './paths.ts'
import type { SandboxPolicy } from './policy.ts'
import { accessTo, reachOf, rulesOf } from './rules.ts'
import type { Held } from './shared.ts'

interface Target {
  /** The real path of the worktree. */
  root: string
  /** With no link in it. */
  absolute: string
}

export function assertReadable(policy: SandboxPolicy, { root, absolute }: Target, given: string): void {
  if (accessTo(absolute, reachOf(policy, root)) !== 'none') return
  throw new BelayError('sandbox-refused', `The sandbox hides ${given}. Go on without it, or ask the user.`)
}

export async function assertWritable(policy: SandboxPolicy, { root, absolute }: Target, given: string): Promise<void> {
  const { guarded, absent } = await rulesOf(policy, root)
  const targets = await Promise.all([...guarded, ...absent].map((path) => followLinks(path)))
  // Some file systems ignore case. A file tool has no business anywhere in `.git`, which also covers a new repository.
  const path = absolute.toLowerCase()
  const isInGit = relative(root, absolute).toLowerCase().split('/').includes('.git')
  if (!isInGit && !targets.some((target) => target && isWithin(target.toLowerCase(), path))) return
  throw new BelayError(
    'sandbox-refused',
    `The sandbox does not let ${given} be changed. ${PROTECTED} Ask the user to change it.`,
  )
}

export interface ConfinedSearch extends Held<Launch> {
  /** Takes a path relative to the worktree. */
  isHidden(path: string): boolean
}

/** On Linux, ripgrep cannot read what is hidden, not even through a link that a command makes meanwhile. */
export async function confineSearch(policy: SandboxPolicy, root: string, ripgrep: string): Promise<ConfinedSearch> {
  const reach = reachOf(policy, root)
  const isHidden = (path: string): boolean => accessTo(join(root, path), reach) === 'none'
  if (process.platform !== 'linux') return { value: { program: ripgrep, args: [] }, release: () => {}, isHidden }
  const { confineReader } = await import('./linux/bubblewrap.ts')
  return { ...(await confineReader(policy, reach, ripgrep)), isHidden }
}
