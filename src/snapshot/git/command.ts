import { spawnSync } from 'node:child_process'
import { devNull, hostname } from 'node:os'
import { BelayError } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'

/** Git is killed after this long. It would wait for ever on a pipe in a file's place, or on a disk that is gone. */
export const GIT_MS = 60_000
/** The same for packing, and for walking a history. */
export const SLOW_GIT_MS = 10 * 60_000

/** Runs git without the user's settings, hooks and `GIT_*` variables. */
export function runGit(
  args: readonly string[],
  options: { cwd?: string; input?: string; timeout?: number } = {},
): string {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'))
  const env = { ...Object.fromEntries(inherited), GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' }
  const flags = ['--no-optional-locks', '-c', 'core.fsmonitor=', '-c', `core.hooksPath=${devNull}`]
  // Git refuses to run in a deleted folder, which the process's own may be.
  const result = spawnSync('git', [...flags, ...args], {
    cwd: '/',
    timeout: GIT_MS,
    killSignal: 'SIGKILL',
    ...options,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 29,
  })
  if (codeOf(result.error) === 'ENOENT') {
    throw gitMissing()
  }
  if (result.status === 0) return result.stdout
  if (codeOf(result.error) === 'ETIMEDOUT') throw gitTimedOut('snapshot-failed', args, options.timeout ?? GIT_MS)
  throw new BelayError('snapshot-failed', `git failed: ${result.stderr?.trim() || result.error?.message}`)
}

export function gitTimedOut(code: string, args: readonly string[], ms: number): BelayError {
  const advice = 'Check that the disk answers, and that no file of the repository is a pipe.'
  return new BelayError(code, `git ${args.join(' ')} did not end in ${ms / 1000} s, and was killed. ${advice}`)
}

/** It names the machine, since that may be the far side of a workspace. */
export function gitMissing(): BelayError {
  const message = `Undo needs git, and the machine ${hostname()} has none on its PATH. Install git there, and start again.`
  return new BelayError('git-missing', message)
}
