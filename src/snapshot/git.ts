import { spawnSync } from 'node:child_process'
import { readFileSync, statSync } from 'node:fs'
import { devNull } from 'node:os'
import { join, resolve } from 'node:path'
import { BelayError } from '../messages/index.ts'
import { codeOf } from './paths.ts'

/** Runs git without the user's settings, hooks and `GIT_*` variables. */
export function git(args: readonly string[], options: { cwd?: string; input?: string } = {}): string {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'))
  const env = { ...Object.fromEntries(inherited), GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' }
  const flags = ['--no-optional-locks', '-c', 'core.fsmonitor=', '-c', `core.hooksPath=${devNull}`]
  const result = spawnSync('git', [...flags, ...args], { ...options, env, encoding: 'utf8', maxBuffer: 2 ** 29 })
  if (codeOf(result.error) === 'ENOENT') {
    throw new BelayError('git-missing', 'Undo needs git, and there is none on PATH. Install git, and start again.')
  }
  if (result.status === 0) return result.stdout
  throw new BelayError('snapshot-failed', `git failed: ${result.stderr?.trim() || result.error?.message}`)
}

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

/** Empty for anything but a file that can be read, which is how git treats its optional files. */
export function textOf(path: string): string {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : ''
  } catch {
    return ''
  }
}
