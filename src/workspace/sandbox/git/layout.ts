// Which of git's files a command needs to write, and which would let it run a program outside the sandbox later.

import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { expand, foldersAbove, isWithin, pathsIn, real, statsAt, textAt } from '../paths.ts'

export interface GitPaths {
  /** Not to be changed, or made. */
  guarded: string[]
  /** Git's own files that do not exist. Git would fail on a placeholder for one, so they can only be watched. */
  absent: string[]
}

/** The top folder of the checkout that holds the worktree, and where its history is kept. */
export function checkoutOf(worktree: string): { top: string; store: string | undefined } | undefined {
  const top = [worktree, ...foldersAbove(worktree)].find((folder) =>
    statsAt(join(folderOf(join(folder, '.git')), 'HEAD')),
  )
  return top === undefined ? undefined : { top, store: storeOf(top, worktree) }
}

/** A command may have written the `.git` file, so a folder that it names counts only if that points back to it. */
function storeOf(top: string, worktree: string): string | undefined {
  const dotGit = join(top, '.git')
  if (statsAt(dotGit)?.isDirectory()) return dotGit
  const folder = folderOf(dotGit)
  if (isWithin(worktree, folder)) return undefined
  const pointsTo = (text: string | undefined, path: string): boolean => !!text && real(resolve(folder, text)) === path
  const isLinked = basename(dirname(folder)) === 'worktrees' && pointsTo(textAt(join(folder, 'gitdir')).trim(), dotGit)
  if (isLinked) return dirname(dirname(folder))
  return pointsTo(valuesOf('worktree', textAt(join(folder, 'config')))[0], top) ? folder : undefined
}

/** `repositories` are the paths of `.git` files and folders, and of bare repositories. */
export function gitPathsOf(repositories: readonly string[]): GitPaths {
  const paths: GitPaths = { guarded: [], absent: [] }
  const userConfig = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git')
  const shared = [join(homedir(), '.gitconfig'), join(userConfig, 'config')].flatMap((file) => withIncludes(file))
  addFiles(paths, shared)
  const seen = new Set<string>()
  for (const repository of repositories) {
    if (!statsAt(repository)?.isDirectory()) paths.guarded.push(repository)
    const own = folderOf(repository)
    const common =
      basename(dirname(own)) === 'worktrees' && statsAt(join(own, 'commondir')) ? dirname(dirname(own)) : own
    if (!statsAt(common)?.isDirectory()) continue
    addStore(paths, common, seen)
    const configs = [...shared, ...withIncludes(join(common, 'config')), join(own, 'config.worktree')]
    const top = basename(repository) === '.git' ? dirname(repository) : repository
    for (const value of configs.flatMap((file) => valuesOf('hookspath', textAt(file)))) {
      // Husky's hooks are in `.husky/_`, and each runs the script of the same name in the folder above.
      const hooks = expand(value.replace(/\/_\/?$/, ''), top)
      if (hooks !== top) addHooks(paths, hooks)
    }
  }
  return paths
}

function addStore(paths: GitPaths, folder: string, seen: Set<string>): void {
  if (seen.has(folder)) return
  seen.add(folder)
  const config = join(folder, 'config')
  addHooks(paths, join(folder, 'hooks'))
  // With `commondir`, git would take the hooks and the config from another folder.
  addFiles(paths, [...withIncludes(config), join(folder, 'commondir')])
  const linked = pathsIn(join(folder, 'worktrees'))
  for (const inner of linked) addFiles(paths, [join(inner, 'commondir'), join(inner, 'gitdir')])
  if (valuesOf('worktreeconfig', textAt(config)).length > 0)
    for (const inner of [folder, ...linked]) addFiles(paths, withIncludes(join(inner, 'config.worktree')))
  // A submodule's name may have slashes, so its store may be at any depth.
  const modules = [folder, ...linked].flatMap((inner) => pathsIn(join(inner, 'modules')))
  for (const module of modules) {
    if (!statsAt(module)?.isDirectory()) continue
    if (statsAt(join(module, 'HEAD'))) addStore(paths, module, seen)
    else modules.push(...pathsIn(module))
  }
}

/** A hook is often a link to a script in the worktree. */
function addHooks({ guarded }: GitPaths, folder: string): void {
  guarded.push(folder, ...pathsIn(folder).filter((hook) => statsAt(hook)?.isSymbolicLink()))
}

function addFiles({ guarded, absent }: GitPaths, files: readonly string[]): void {
  for (const file of files) (statsAt(file) ? guarded : absent).push(file)
}

function folderOf(dotGit: string): string {
  return real(resolve(dirname(dotGit), /^gitdir: (.*)/.exec(textAt(dotGit))?.[1]?.trim() ?? dotGit))
}

function withIncludes(config: string, found = new Set<string>()): string[] {
  if (found.has(config) || found.size > 32) return []
  found.add(config)
  const sections = textAt(config).match(/^\s*\[include(?:If\s.*)?\][^[]*/gim) ?? []
  for (const value of valuesOf('path', sections.join('\n'))) withIncludes(expand(value, dirname(config)), found)
  return [...found]
}

/** The values of a key, in any section. */
function valuesOf(key: string, config: string): string[] {
  const settings = config.matchAll(new RegExp(`(?:^|\\])[ \\t]*${key}[ \\t]*=[ \\t]*(?:"(.*)"|([^#;\\n]*))`, 'gim'))
  return [...settings].flatMap(([, quoted, plain]) => quoted || plain?.trim() || [])
}
