import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'

/** What a worktree holds, apart from `.git`: each path with its mode and bytes, or with its link's target. */
export function filesIn(worktree) {
  const paths = readdirSync(worktree, { recursive: true }).filter((path) => !/^\.git(\/|$)/.test(path))
  return Object.fromEntries(paths.sort().map((path) => [path, describe(join(worktree, path))]))
}

function describe(path) {
  const stats = lstatSync(path)
  if (stats.isSymbolicLink()) return `link to ${readlinkSync(path)}`
  // Latin-1 has one character for each byte, so binary files survive.
  return `${(stats.mode & 0o777).toString(8)} ${stats.isDirectory() ? 'folder' : readFileSync(path, 'latin1')}`
}
