import { dirname, join, resolve } from 'node:path'
import { textOf } from '../files.ts'

/** A repository of the user's. It is only ever read. */
export interface Checkout {
  top: string
  gitDir: string
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string
}

export function checkoutAt(top: string): Checkout | undefined {
  const dotGit = join(top, '.git')
  const gitDir = resolve(top, /^gitdir: (.*)/.exec(textOf(dotGit))?.[1] ?? dotGit)
  if (!textOf(join(gitDir, 'HEAD'))) return undefined
  return { top, gitDir, commonDir: resolve(gitDir, textOf(join(gitDir, 'commondir')).trim()) }
}

export function checkoutAround(folder: string): Checkout | undefined {
  return checkoutAt(folder) ?? (dirname(folder) === folder ? undefined : checkoutAround(dirname(folder)))
}
