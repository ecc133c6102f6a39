// A command in a linked worktree can delete the main repository, which lies outside the worktree and holds all of its
// history. So the linked worktree's state carries enough of that repository to build it again.
import { basename, dirname, relative } from 'node:path'
import { realPathOf, statOf } from '../../files.ts'
import { relativeWithin } from '../../paths.ts'
import type { Files, GitState } from '../state/state.ts'
import { gitDirOf, isSharedFile, type Location, locate } from './location.ts'
import { readRepository } from './repository.ts'
import type { Source } from './source.ts'

/** Whether `dotGit` is the worktree's own checkout, linked to a repository that is neither in the worktree nor above it. */
export function hasDistantMain(worktree: string, dotGit: string, { gitDir, commonDir }: Location): boolean {
  const holdsWorktree = (folder: string): boolean => relativeWithin(folder, worktree) !== undefined
  const isAbove = basename(commonDir) === '.git' && holdsWorktree(dirname(commonDir))
  const isInside = relativeWithin(worktree, commonDir) !== undefined
  return commonDir === mainFolderOf(gitDir) && holdsWorktree(dirname(dotGit)) && !isAbove && !isInside
}

/** It leaves out the refs and the linked worktree's own folder, which the linked worktree's state has. */
export function readMain(source: Source, { gitDir, commonDir }: Location): GitState {
  const state = readRepository(source, { gitDir: commonDir, commonDir })
  if (!state.surroundings) return state
  const { [relative(commonDir, gitDir)]: _own, ...inner } = state.surroundings.inner
  return { ...state, refs: {}, surroundings: { ...state.surroundings, refs: {}, inner } }
}

/** The main repository that goes with `linked`, whose refs and settings an undo may have changed since the capture. */
export function mainStateOf(linked: GitState): GitState | undefined {
  const { refs, stash, surroundings } = linked
  const main = surroundings?.main
  if (!main?.surroundings) return undefined
  const only = (files: Files, shared: boolean): Files =>
    Object.fromEntries(Object.entries(files).filter(([name]) => isSharedFile(name) === shared))
  const settings = { ...only(main.settings, false), ...only(linked.settings, true) }
  return { ...main, refs, stash, settings, surroundings: { ...main.surroundings, refs: surroundings?.refs ?? {} } }
}

/** The folder of the main repository that `linked` carries. There is none if a link is on the way, or its parent is gone. */
export function mainFolderFor(dotGit: string, linked: GitState): string | undefined {
  if (!linked.surroundings?.main || !linked.surroundings.pointer) return undefined
  const gitDir = gitDirOf(dotGit, linked)
  const folder = mainFolderOf(gitDir)
  return realPathOf(gitDir) === gitDir && statOf(dirname(folder))?.isDirectory() ? folder : undefined
}

/** Whether the folder is missing, or holds only what the sandbox protects. */
export function isDeleted(folder: string): boolean {
  return (statOf(folder)?.isDirectory() ?? true) && !locate(folder)
}

function mainFolderOf(linkedGitDir: string): string {
  return dirname(dirname(linkedGitDir))
}
