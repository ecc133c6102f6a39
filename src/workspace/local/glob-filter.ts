import { isAbsolute } from 'node:path'
import picomatch from 'picomatch'
import { BelayError } from '../../messages/index.ts'
import type { Entry } from '../workspace.ts'

/** Makes a test for paths under `base`. Ripgrep's own --glob is not used, because it overrides .gitignore. */
export function globFilter(pattern: string, base: Entry): (path: string) => boolean {
  if (isAbsolute(pattern) || pattern.split('/').includes('..')) {
    throw new BelayError(
      'invalid-glob',
      `The glob ${pattern} must be relative and without "..". Put the folder in path.`,
    )
  }
  // Picomatch would take the folder in app/(auth)/page.tsx for a group.
  const escaped = pattern.replace(/(?<![@!?*+\\])\(([^()|]*)\)/g, '\\($1\\)')
  const matches = picomatch(escaped, { dot: true, basename: !pattern.includes('/') })
  const prefixLength = base.path === '.' || base.kind !== 'folder' ? 0 : base.path.length + 1
  return (path) => matches(path.slice(prefixLength))
}
