import { spawnSync } from 'node:child_process'
import { devNull } from 'node:os'
import { BelayError } from '../../messages/index.ts'
import { codeOf } from '../errors.ts'

/** Runs git without the user's settings, hooks and `GIT_*` variables. */
export function runGit(args: readonly string[], options: { cwd?: string; input?: string } = {}): string {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'))
  const env = { ...Object.fromEntries(inherited), GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' }
  const flags = ['--no-optional-locks', '-c', 'core.fsmonitor=', '-c', `core.hooksPath=${devNull}`]
  // Git refuses to run in a deleted folder, which the process's own may be.
  const result = spawnSync('git', [...flags, ...args], {
    cwd: '/',
    ...options,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 29,
  })
  if (codeOf(result.error) === 'ENOENT') {
    throw new BelayError('git-missing', 'Undo needs git, and there is none on PATH. Install git, and start again.')
  }
  if (result.status === 0) return result.stdout
  throw new BelayError('snapshot-failed', `git failed: ${result.stderr?.trim() || result.error?.message}`)
}
