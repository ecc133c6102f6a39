// Creates, removes or swaps a whole repository. Each git folder appears and disappears in one rename.

import { renameSync, rmdirSync, rmSync, unlinkSync } from 'node:fs'
import { basename, dirname, relative, resolve } from 'node:path'
import { namesIn, readTextOrEmpty, statOf } from '../../files.ts'
import { LINK } from '../../git/modes.ts'
import type { Repository } from '../../repository/repository.ts'
import { withWorktreeOf } from '../merge/config.ts'
import { missingObjects } from '../objects/missing.ts'
import { Pool } from '../objects/pool.ts'
import { FileCache } from '../read/file-cache.ts'
import { gitDirOf, type Location, locate, locationOf, mayCreateGitDir, pointerAt } from '../read/location.ts'
import { isDeleted, mainFolderFor, mainStateOf } from '../read/main-repository.ts'
import { readRepository } from '../read/repository.ts'
import { type Blobs, temporaryBlobs } from '../state/blobs.ts'
import { isReplacement, mustBeRebuilt, sameOwnMeaning } from '../state/compare.ts'
import { mentionedObjectsOf, stagedObjectsOf } from '../state/roots.ts'
import { contentOf, type GitState, headCommitOf, isLinked, keepsGitDir } from '../state/state.ts'
import { buildGitFolder } from './build.ts'
import { GitFolder, type Ownership } from './git-folder.ts'
import { waitUntilFree } from './locks.ts'
import { addObjects, isPartialClone } from './objects.ts'
import { CHANGED_MEANWHILE } from './target.ts'
import { type Edit, Transaction } from './transaction.ts'

export const [NEW, OLD] = ['.belay-new', '.belay-old']
const RECURSIVE = { recursive: true, force: true } as const

export interface WholeStep {
  worktree: string
  dotGit: string
  from: GitState | undefined
  to: GitState | undefined
}

/** Returns why the repository was left alone, if it was. */
export function applyWhole(repository: Repository, step: WholeStep): string | undefined {
  const { worktree, dotGit, from, to } = step
  const gitDirs = [from, to].flatMap((state) => (state ? gitDirOf(dotGit, state) : []))
  const main = to && mainFolderFor(dotGit, to)
  const creatable = gitDirs.filter((gitDir) => main || mayCreateGitDir(worktree, gitDir))
  for (const path of new Set([dotGit, ...creatable, ...(main ? [main] : [])])) {
    for (const leftover of [path + NEW, path + OLD]) if (statOf(leftover)) rmSync(leftover, RECURSIVE)
  }
  const blobs = temporaryBlobs(repository)
  const location = locate(dotGit)
  const now = location && readRepository({ cache: new FileCache(), blobs }, location)
  const isAsFound = now && from && matches(blobs, from, now)
  // Lost objects do not show in a state that has just been read.
  if (now && to && matches(blobs, to, now) && !(isAsFound && mustBeRebuilt(from))) return undefined
  if (now && !isAsFound) return CHANGED_MEANWHILE
  if (location && (!location.pointer || location.gitDir !== location.commonDir))
    waitUntilFree(`${location.gitDir}/index.lock`)
  if (to) return create(repository, step, to)
  if (from) remove(step, from)
  return undefined
}

function create(repository: Repository, { worktree, dotGit }: WholeStep, to: GitState): string | undefined {
  const blobs = temporaryBlobs(repository)
  const pointer = to.surroundings?.pointer
  const gitDir = gitDirOf(dotGit, to)
  const top = new GitFolder(dirname(dotGit), ownershipFor(dotGit, to))
  if (pointer && !statOf(`${gitDir}/HEAD`)) {
    const [main, mainState] = [mainFolderFor(dotGit, to), mainStateOf(to)]
    if (!main && !mayCreateGitDir(worktree, gitDir)) return 'its git folder is outside the worktree'
    if (main && mainState && isDeleted(main)) {
      buildBeside(repository, main, mainState, ownershipFor(main, mainState))
      putInPlace(main)
    }
    if (isLinked(to) && !statOf(`${dirname(dirname(gitDir))}/objects`))
      return 'the repository that it was linked to is gone'
    const draft = buildBeside(repository, gitDir, to, top.ownership)
    if (!locate(gitDir)) rmSync(gitDir, RECURSIVE)
    renameSync(draft, gitDir)
  }
  if (isLinked(to)) restoreLinkedObjects(repository, blobs, locationOf(gitDir), to)
  else if (pointer) restoreWorktreeSetting(repository, blobs, locationOf(gitDir), to)
  if (!pointer) buildBeside(repository, dotGit, to, top.ownership)
  else {
    makeFolders(top.root, top.ownership)
    const target = pointer.isAbsolute ? gitDir : pointer.gitDir
    if (pointer.kind === 'link') top.create(`.git${NEW}`, Buffer.from(target), LINK)
    else top.create(`.git${NEW}`, Buffer.from(`gitdir: ${target}\n`))
  }
  putInPlace(dotGit)
  return undefined
}

/** What is there now is the repository that goes, what is left of a deleted one, or a pointer to nothing. */
function putInPlace(dotGit: string): void {
  if (statOf(dotGit)) renameSync(dotGit, dotGit + OLD)
  renameSync(dotGit + NEW, dotGit)
  rmSync(dotGit + OLD, RECURSIVE)
}

function matches(blobs: Blobs, stored: GitState, now: GitState): boolean {
  // A fresh clone may have the same meaning as the one that it replaced.
  return sameOwnMeaning(blobs, stored, now) && !isReplacement(blobs, stored, now)
}

/** After a crash, a pointer or its git folder may exist without the other, so each is checked by itself. */
function remove({ worktree, dotGit }: WholeStep, state: GitState): void {
  const pointer = state.surroundings?.pointer
  const gitDir = gitDirOf(dotGit, state)
  if (!pointer) {
    if (statOf(dotGit)?.isDirectory() && namesIn(dotGit).length > 0) removeFolder(dotGit)
    return
  }
  const worktrees = dirname(gitDir)
  if (!keepsGitDir(state) && basename(worktrees) === 'worktrees' && mayCreateGitDir(worktree, gitDir)) {
    // The folder names the pointer that it belongs to, which is another one after `git worktree move`.
    const owner = readTextOrEmpty(`${gitDir}/gitdir`).trim()
    if (owner && resolve(gitDir, owner) === dotGit) removeFolder(gitDir)
    if (statOf(worktrees) && namesIn(worktrees).length === 0) rmdirSync(worktrees)
  }
  if (pointerAt(dotGit)?.gitDir === pointer.gitDir) unlinkSync(dotGit)
}

function removeFolder(gitDir: string): void {
  renameSync(gitDir, gitDir + OLD)
  rmSync(gitDir + OLD, RECURSIVE)
}

function buildBeside(repository: Repository, gitDir: string, state: GitState, ownership: Ownership): string {
  makeFolders(dirname(gitDir), ownership)
  const draft = gitDir + NEW
  try {
    new GitFolder(dirname(gitDir), ownership).makeFolder(basename(draft))
    buildGitFolder(repository, new GitFolder(draft, ownership), state)
    return draft
  } catch (error) {
    // A full disk needs this space for the rollback.
    rmSync(draft, RECURSIVE)
    throw error
  }
}

/** `git mv` of a submodule points its git folder at the new place, and `git submodule deinit` at none. */
function restoreWorktreeSetting(repository: Repository, blobs: Blobs, location: Location, state: GitState): void {
  const files = new Transaction(location, repository.threadId)
  const edits = (): Edit[] => {
    const config = files.read('config')
    const data = config && withWorktreeOf(config, contentOf(blobs, state.settings.config))
    return config && !data?.equals(config) ? [{ name: 'config', data }] : []
  }
  files.clearLeftovers(['config'])
  if (edits().length === 0) return
  try {
    files.lock(['config'])
    files.stage(edits())
    files.commit()
  } finally {
    files.close([])
  }
}

/** Once a linked worktree is gone, `git gc` may prune what only its HEAD, index and reflog named. */
function restoreLinkedObjects(
  repository: Repository,
  blobs: Blobs,
  { commonDir, gitDir }: Location,
  state: GitState,
): void {
  const pool = new Pool(repository, state.format)
  const head = headCommitOf(state)
  const roots = [...(head ? [head] : []), ...stagedObjectsOf(blobs, state), ...mentionedObjectsOf(blobs, state)]
  const missing = missingObjects(pool, `${commonDir}/objects`, { roots, present: [], shallow: state.shallow })
  if (missing.length === 0) return
  const staging = new GitFolder(new GitFolder(dirname(gitDir)).makeFolder(basename(gitDir) + NEW))
  addObjects(pool, new GitFolder(commonDir), staging, missing, isPartialClone(commonDir))
  rmSync(staging.root, RECURSIVE)
}

/** New files belong to the owner of the folder around them. If that is root, they get the owner that they had. */
function ownershipFor(dotGit: string, state: GitState): Ownership {
  const stored = state.surroundings?.folder ?? { uid: 0, gid: 0, mode: 0o755 }
  const around = statOf(nearestExisting(dirname(dotGit)))
  return around?.uid
    ? { uid: around.uid, gid: around.uid === stored.uid ? stored.gid : around.gid, mode: stored.mode }
    : stored
}

function makeFolders(path: string, ownership: Ownership): void {
  const base = nearestExisting(path)
  if (base !== path) new GitFolder(base, ownership).makeFolder(relative(base, path))
}

function nearestExisting(path: string): string {
  return statOf(path) ? path : nearestExisting(dirname(path))
}
