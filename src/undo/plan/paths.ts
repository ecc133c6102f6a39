// The paths that a person names in `paths` and `keep`.

import { isAbsolute, posix, relative, sep } from 'node:path'
import { BelayError, databaseOf } from '../../messages/index.ts'

/** Checks a list of paths, and gives each as a patch would: relative to the worktree, or absolute if it is outside. */
export function checkPaths(option: string, given: unknown, worktree: string): string[] {
  if (
    !Array.isArray(given) ||
    !given.every((path) => typeof path === 'string' && path !== '' && !path.includes('\0'))
  ) {
    throw new BelayError('invalid-path', `${option} must be an array of paths, none of them empty.`)
  }
  return given.map((path: string) => {
    const inner = (isAbsolute(path) ? relative(worktree, path) : path).split(sep).join('/')
    const plain = posix.normalize(inner).replace(/\/$/, '')
    // The repository above the worktree is the one thing outside it that has a relative path.
    const isOutside = plain.split('/')[0] === '..' && posix.basename(plain) !== '.git'
    return isOutside ? posix.join(worktree, plain) : plain
  })
}

/** Whether `named` stands for `path`: it is that path, a folder above it, or another file of the same database. */
export function covers(named: string, path: string): boolean {
  if (named === '.') return !isAbsolute(path) && !path.startsWith('../')
  return path.startsWith(`${named}/`) || databaseOf(named) === databaseOf(path)
}

export function notChanged(path: string, where: string): BelayError {
  const message = `The agent has no recorded change to ${JSON.stringify(path)} ${where}. Nothing was changed. Check the path.`
  return new BelayError('invalid-path', message)
}
