import { readlinkSync } from 'node:fs'
import { dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { BelayError } from '../../../messages/index.ts'
import { namesIn, readTextOrEmpty, realPathOf, statOf } from '../../files.ts'
import { relativeWithin } from '../../paths.ts'
import type { GitState, Pointer } from '../state/state.ts'

/** Where one repository keeps its files. */
export interface Location {
  gitDir: string
  /** Holds the refs, config and objects. It differs from `gitDir` in a linked worktree. */
  commonDir: string
  pointer?: Pointer | undefined
}

/** The repository that a `.git` stands for. What is left of a deleted one, or a pointer to that, is none. */
export function locate(dotGit: string): Location | undefined {
  const stats = statOf(dotGit)
  if (!stats) return undefined
  const pointer = stats.isDirectory() ? undefined : pointerAt(dotGit)
  if (!stats.isDirectory() && !pointer) throw new Error('it is neither a folder nor a pointer to one')
  const gitDir = pointer ? resolve(dirname(dotGit), pointer.gitDir) : dotGit
  const has = (name: string): boolean => statOf(`${gitDir}/${name}`) !== undefined
  const isWhole = has('HEAD') && (has('objects') || has('commondir'))
  if (!isWhole && holdsOnlyRemains(gitDir)) return undefined
  return { ...locationOf(gitDir), pointer }
}

/** The sandbox protects these, so `rm -rf` deletes all of a repository but them. */
const PROTECTED = ['config', 'config.worktree', 'hooks', 'commondir', 'gitdir']
/** A `git init` in such a folder gets this far, and then fails to write the config. */
const BEGUN = ['HEAD', 'description', 'exclude']

/** Whether a git folder holds no object, ref, index or other work, nor do those of its submodules. */
function holdsOnlyRemains(folder: string): boolean {
  return namesIn(folder).every((name) => {
    const path = `${folder}/${name}`
    if (PROTECTED.includes(name)) return true
    return statOf(path)?.isDirectory() ? holdsOnlyRemains(path) : BEGUN.includes(name)
  })
}

/** Where a stored repository's git folder is, which is `dotGit` itself unless that is a pointer. */
export function gitDirOf(dotGit: string, state: GitState): string {
  return resolve(dirname(dotGit), state.surroundings?.pointer?.gitDir ?? '.git')
}

export function locationOf(gitDir: string): Location {
  const common = readTextOrEmpty(`${gitDir}/commondir`).trim()
  return { gitDir, commonDir: common ? realPathOf(resolve(gitDir, common)) : gitDir }
}

export function pointerAt(dotGit: string): Pointer | undefined {
  const kind = statOf(dotGit)?.isSymbolicLink() ? 'link' : 'file'
  const target = kind === 'link' ? readlinkSync(dotGit) : /^gitdir: (.+)/.exec(readTextOrEmpty(dotGit))?.[1]
  if (!target) return undefined
  const top = dirname(dotGit)
  return { kind, gitDir: relative(top, realPathOf(resolve(top, target))), isAbsolute: isAbsolute(target) }
}

/** The folder that holds a file of the repository. Each linked worktree has its own copy of only some files. */
export function folderFor({ gitDir, commonDir }: Location, name: string): string {
  return isSharedFile(name) ? commonDir : gitDir
}

export function isSharedFile(name: string): boolean {
  return /^(config$|packed-refs|shallow|hooks|info\/(?!sparse)|logs\/refs\/|refs\/(?!bisect|rewritten))/.test(name)
}

/** Whether a relative path stays inside the folder that it is joined to. */
export function isPlainPath(path: string): boolean {
  return !path.includes('\0') && path.split('/').every((name) => name !== '' && name !== '.' && name !== '..')
}

/** The absolute path for a `GitChange.path`, or `undefined` if a link is on the way, since that may lead anywhere. */
export function dotGitAt(worktreePath: string, path: string): string | undefined {
  if (!/^(\.\.\/)+\.git$/.test(path) && !(isPlainPath(path) && /(^|\/)\.git$/.test(path))) {
    throw new BelayError('invalid-git-change', `${path} is not the path of a .git. Use a path from a capture.`)
  }
  const dotGit = join(realPathOf(worktreePath), path)
  return realPathOf(dirname(dotGit)) === dirname(dotGit) ? dotGit : undefined
}

/** The paths at which a repository above the worktree could be, nearest first. */
export function pathsAbove(realWorktree: string): string[] {
  const paths: string[] = []
  for (let folder = realWorktree; dirname(folder) !== folder; folder = dirname(folder)) {
    paths.push(`${'../'.repeat(paths.length + 1)}.git`)
  }
  return paths
}

/** A stored pointer could name any folder. One is created only in the worktree, or inside another git folder. */
export function mayCreateGitDir(worktreePath: string, gitDir: string): boolean {
  if (realPathOf(gitDir) !== gitDir) return false
  if (relativeWithin(realPathOf(worktreePath), gitDir)) return true
  const outer = /^(.*?\.git)\/(modules|worktrees)\/./.exec(gitDir)?.[1]
  if (outer === undefined) return false
  const isAbove = pathsAbove(realPathOf(worktreePath)).some((path) => resolve(realPathOf(worktreePath), path) === outer)
  return isAbove || statOf(`${outer}/HEAD`) !== undefined
}
