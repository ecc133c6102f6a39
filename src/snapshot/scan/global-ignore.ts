import { spawnSync } from 'node:child_process'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { readTextOrEmpty } from '../files.ts'
import { GIT_MS } from '../git/command.ts'

let patterns: Ignore | undefined

/**
 * Whether the user's own ignore file, which is read once, names a path. That makes the path private. It plays no part in
 * a snapshot's tree, which must not depend on who takes it.
 */
export function isGloballyIgnored(path: string): boolean {
  patterns ??= ignore({ ignorecase: false, allowRelativePaths: true }).add(readTextOrEmpty(globalIgnoreFile()))
  return patterns.ignores(path)
}

function globalIgnoreFile(): string {
  const args = ['config', '--global', '--includes', '--path', '--get', 'core.excludesFile']
  const configured = spawnSync('git', args, {
    cwd: tmpdir(),
    encoding: 'utf8',
    timeout: GIT_MS,
    killSignal: 'SIGKILL',
  }).stdout?.trim()
  return configured || join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore')
}
