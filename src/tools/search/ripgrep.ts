import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { dirname, isAbsolute, join, posix } from 'node:path'
import picomatch from 'picomatch'
import { BelayError } from '../../messages/index.ts'
import { spawn } from '../../process/index.ts'
import type { Page } from '../page.ts'
import type { Place } from '../paths.ts'

/** Dotfiles are searched. Ignored files and .git are not, and symlinks are not followed. */
const COMMON_FLAGS = ['--no-config', '--hidden', '--glob=!.git', '--null', '--path-separator=/']
const MAX_COMPLAINT_LENGTH = 2_000

interface Search {
  place: Place
  flags: string[]
  /** Matches one record of the output, and captures its path and then the rest. Must be sticky and global. */
  record: RegExp
  /** Returns false to end the search. */
  onRecord(path: string, rest: string): boolean
  signal: AbortSignal
}

/** Runs ripgrep. Resolves with its complaints, such as folders that it could not read. */
export async function ripgrep({ place, flags, record, onRecord, signal }: Search): Promise<string> {
  // Loaded late, as it throws on a platform that it has no binary for, where the other tools still work.
  const { rgPath } = await import('@vscode/ripgrep')
  // The flag makes .gitignore count without git. In a repository it would also let in those from above its root.
  const ignoring = inRepository(place.absolute) ? [] : ['--no-require-git']
  const child = spawn(rgPath, [...COMMON_FLAGS, ...ignoring, ...flags, '--', `./${place.path}`], {
    cwd: place.root,
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  let [pending, complaints, found] = ['', '', false]
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    complaints = (complaints + text).slice(0, MAX_COMPLAINT_LENGTH)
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
  // Ripgrep also exits with 2 after a whole search in which it could not read some path.
  if ((exitCode === 2 && !found && !complaints.startsWith('rg: ./')) || (killedBy && !child.killed)) {
    throw new BelayError('search-failed', `The search failed: ${complaints.trim() || killedBy}`)
  }
  // What is no record is a remark, such as "binary file matches".
  return child.killed ? complaints.trim() : (pending + complaints).trim()
}

function inRepository(path: string): boolean {
  return existsSync(join(path, '.git')) || (dirname(path) !== path && inRepository(dirname(path)))
}

/** Tests paths under `place`. Ripgrep's own --glob will not do, as it overrides .gitignore. */
export function globFilter(pattern: string, place: Place): (path: string) => boolean {
  if (isAbsolute(pattern) || pattern.split('/').includes('..')) {
    throw new BelayError(
      'invalid-glob',
      `The glob ${pattern} must be relative and without "..". Put the folder in path.`,
    )
  }
  // Picomatch would take the folder in app/(auth)/page.tsx for a group.
  const escaped = pattern.replace(/(?<![@!?*+\\])\(([^()|]*)\)/g, '\\($1\\)')
  const matches = picomatch(escaped, { dot: true, basename: !pattern.includes('/') })
  const prefixLength = place.path === '.' || !place.stats?.isDirectory() ? 0 : place.path.length + 1
  return (path) => matches(path.slice(prefixLength))
}

export function report(page: Page, whenEmpty: string, complaints: string): string {
  const notes = [page.overflowed && 'There are more. Narrow the pattern or the path.', complaints]
  const body = page.entries.length === 0 && !complaints ? [whenEmpty] : page.entries
  return [...body, ...notes.flatMap((note) => (note ? [`[${note}]`] : []))].join('\n')
}
