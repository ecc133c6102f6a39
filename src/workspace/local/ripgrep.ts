import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { dirname, join, posix } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { ripgrepFile, spawn } from '../../process/index.ts'
import type { Location } from './locate.ts'

/** Dotfiles are searched. Ignored files and .git are not, and symlinks are not followed. */
const COMMON_FLAGS = ['--no-config', '--hidden', '--glob=!.git', '--null', '--path-separator=/']
const MAX_WARNINGS_LENGTH = 2_000

interface Search {
  location: Location
  flags: string[]
  /** Matches one record of the output, and captures its path and then the rest. Must be sticky and global. */
  record: RegExp
  /** Returns false to end the search. */
  onRecord(path: string, rest: string): boolean
  signal: AbortSignal
}

/** Throws `missing-file`, except on a system for which there is no ripgrep, as the other tools must still work there. */
export function assertRipgrep(): void {
  if (['linux', 'darwin', 'win32'].includes(process.platform)) ripgrepFile()
}

/** Runs ripgrep. Resolves with its warnings, such as folders that it could not read. */
export async function ripgrep(search: Search): Promise<string> {
  const { sandbox, root } = search.location
  if (!sandbox) return run(ripgrepFile(), [], search)
  const { confineSearch } = await import('../sandbox/index.ts')
  const { value, release, isHidden } = await confineSearch(sandbox, root, ripgrepFile())
  const onRecord: Search['onRecord'] = (path, rest) => isHidden(path) || search.onRecord(path, rest)
  const warnings = await run(value.program, value.args, { ...search, onRecord }).finally(release)
  return warnings.replaceAll('Permission denied (os error 13)', 'Permission denied. The sandbox may hide it.')
}

async function run(
  program: string,
  first: string[],
  { location, flags, record, onRecord, signal }: Search,
): Promise<string> {
  // The flag makes ripgrep obey .gitignore outside a repository. Inside one, it would also obey those above the root.
  const ignoring = inRepository(location.absolute) ? [] : ['--no-require-git']
  const child = spawn(program, [...first, ...COMMON_FLAGS, ...ignoring, ...flags, '--', `./${location.path}`], {
    cwd: location.root,
    stdio: ['ignore', 'pipe', 'pipe'],
    signal,
  })
  let [pending, warnings, found] = ['', '', false]
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    warnings = (warnings + text).slice(0, MAX_WARNINGS_LENGTH)
  })
  child.stdout?.setEncoding('utf8').on('data', (text: string) => {
    const output = pending + text
    let consumed = 0
    for (const [whole, path = '', rest = ''] of output.matchAll(record)) {
      found = true
      consumed += whole.length
      if (!child.killed && !onRecord(posix.normalize(path), rest)) child.kill()
    }
    pending = output.slice(consumed)
  })
  const [{ exitCode, signal: killedBy }] = await Promise.all([child.ended, once(child, 'close')])
  signal.throwIfAborted()
  if (exitCode === 1 && warnings.startsWith('bwrap: '))
    throw new BelayError(
      'sandbox-unavailable',
      `The sandbox cannot be set up, so nothing was searched. ${warnings.trim()}`,
    )
  // Ripgrep also exits with 2 after a whole search in which it could not read some path.
  if ((exitCode === 2 && !found && !warnings.startsWith('rg: ./')) || (killedBy && !child.killed)) {
    throw new BelayError('search-failed', `The search failed: ${warnings.trim() || killedBy}`)
  }
  // Output that is not a record is a warning, such as "binary file matches".
  return child.killed ? warnings.trim() : (pending + warnings).trim()
}

function inRepository(path: string): boolean {
  return existsSync(join(path, '.git')) || (dirname(path) !== path && inRepository(dirname(path)))
}
