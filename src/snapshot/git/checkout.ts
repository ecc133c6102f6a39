import { dirname, join, resolve } from 'node:path'
import { readTextOrEmpty } from '../files.ts'

/** One of the user's own git repositories. Belay only reads it. */
export interface Checkout {
  top: string
  gitDir: string
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string
}

/** The checkout whose top folder is `top`, if there is one. */
export function checkoutAt(top: string): Checkout | undefined {
  const dotGit = join(top, '.git')
  const gitDir = resolve(top, /^gitdir: (.*)/.exec(readTextOrEmpty(dotGit))?.[1] ?? dotGit)
  if (!readTextOrEmpty(join(gitDir, 'HEAD'))) return undefined
  return { top, gitDir, commonDir: resolve(gitDir, readTextOrEmpty(join(gitDir, 'commondir')).trim()) }
}

/** The innermost checkout that contains `folder`, if there is one. */
export function checkoutAround(folder: string): Checkout | undefined {
  return checkoutAt(folder) ?? (dirname(folder) === folder ? undefined : checkoutAround(dirname(folder)))
}
