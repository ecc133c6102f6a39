import type { PermissionRequest } from '../request.ts'
import { matchesWildcard } from '../wildcard.ts'
import { type PlaceFinder, pathSubject } from './paths.ts'
import type { Subject } from './subject.ts'

/** What a call's rules are matched against: its shell command, or else its paths, or else its string arguments. */
export async function subjectOf({ args, writes, worktree }: PermissionRequest, find?: PlaceFinder): Promise<Subject> {
  const { command, path } = Object(args) as Record<string, unknown>
  // Loaded late, so that importing the core loads no parser.
  if (typeof command === 'string') return (await import('./shell.ts')).shellSubject(command)
  const paths = [...(writes ?? []), ...(typeof path === 'string' ? [path] : [])]
  if (paths.length > 0) return pathSubject(worktree, paths, find)

  const texts = stringsIn(args)
  return {
    touches: (pattern) => texts.some((text) => matchesWildcard(pattern, text)),
    isCoveredBy: (patterns) =>
      texts.length > 0 && texts.every((text) => patterns.some((pattern) => matchesWildcard(pattern, text))),
  }
}

function stringsIn(args: unknown): string[] {
  const values = new Set([args])
  for (const value of values) {
    if (value instanceof URL) values.add(value.href)
    else if (typeof value === 'object' && value !== null) for (const inner of Object.values(value)) values.add(inner)
  }
  return [...values].filter((value) => typeof value === 'string')
}

/** The programs that a script may run, as far as its text shows. */
export async function programsIn(script: string): Promise<string[]> {
  return (await import('./shell.ts')).programsOf(script)
}
