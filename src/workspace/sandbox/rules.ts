// What a policy means on this machine, at this moment. Commands and the file tools both go by it.

import { homedir } from 'node:os'
import { join } from 'node:path'
import { configPathsIn, PROJECT_CONFIG_FOLDER, personalConfigFolder } from '../../permissions/index.ts'
import { CREDENTIALS, DATA_FILES, ownData, SYSTEM_CREDENTIALS } from '../../process/index.ts'
import { findRepositories } from './git/find.ts'
import { checkoutOf, type GitPaths, gitPathsOf } from './git/layout.ts'
import { expand, foldersAbove, isWithin, real, statsAt } from './paths.ts'
import type { SandboxPolicy } from './policy.ts'
import { sandboxesFolder } from './scratch.ts'

/** No path has a link in it. Where a writable and a hidden path both hold a file, the inner one decides. */
export interface Reach {
  worktree: string
  writable: string[]
  hidden: string[]
}

export interface Rules extends Reach, GitPaths {}

export function reachOf(policy: SandboxPolicy, given: string): Reach {
  const worktree = real(given)
  const store = checkoutOf(worktree)?.store
  const listed = (policy.writable ?? []).map((path) => expand(path, worktree))
  const roots = [worktree, ...(store ? [store] : []), ...listed.map(real)]
  // A command could have made a link of an entry that lies where it can write, so such a link is not followed.
  const isSettled = (path: string): boolean =>
    !foldersAbove(path).some((folder) => roots.some((root) => isWithin(root, real(folder))))
  const writable = [
    worktree,
    ...(store ? [store] : []),
    ...listed.filter((path) => real(path) === path || isSettled(path)).map(real),
  ]
  const data = ownData()
    .map(real)
    .flatMap((path) => (path === worktree ? DATA_FILES.map((name) => join(path, name)) : path))
  const credentials = [...SYSTEM_CREDENTIALS, ...CREDENTIALS.map((name) => join(homedir(), name))].map(real)
  const hidden = [
    ...credentials.filter((path) => !writable.includes(path)),
    ...(policy.unreadable ?? []).map((path) => real(expand(path, worktree))),
    ...data,
    sandboxesFolder(),
  ]
  return { worktree, writable: [...new Set(writable)], hidden: [...new Set(hidden)] }
}

/** Adds what must not change inside the writable folders. Those paths may have links in them. */
export async function rulesOf(policy: SandboxPolicy, given: string): Promise<Rules> {
  const reach = reachOf(policy, given)
  const { worktree, writable } = reach
  const top = checkoutOf(worktree)?.top ?? worktree
  const near = [top, ...writable].map((folder) => join(folder, '.git')).filter((path) => statsAt(path))
  const git = gitPathsOf([...new Set([...near, ...(await findRepositories(worktree))])])
  // The command line reads a project's configuration in each folder from the top of the checkout down.
  const projects = [worktree, ...foldersAbove(worktree)].filter((folder) => isWithin(top, folder))
  const configs = [...projects.map((folder) => join(folder, PROJECT_CONFIG_FOLDER)), personalConfigFolder()]
  const links = configs.flatMap(configPathsIn).filter((path) => statsAt(path)?.isSymbolicLink())
  const own = [...configs, ...links, join(worktree, '.mcp.json')]
  // Either would hide the checkout from git: a `.git` below its top, or a `HEAD` that makes the folder a bare repository.
  const rivals = statsAt(join(top, '.git')) ? ['.git', 'HEAD'].map((name) => join(worktree, name)) : []
  const absent = [...git.absent, ...rivals.filter((path) => !statsAt(path))]
  return { ...reach, guarded: [...new Set([...own, ...git.guarded])], absent: [...new Set(absent)] }
}

export function accessTo(path: string, { writable, hidden }: Reach): 'write' | 'read' | 'none' {
  const innermost = (folders: string[]): number =>
    Math.max(0, ...folders.map((folder) => (isWithin(folder, path) ? folder.length : 0)))
  const [open, closed] = [innermost(writable), innermost(hidden)]
  if (closed > 0 && closed >= open) return 'none'
  return open > 0 ? 'write' : 'read'
}
