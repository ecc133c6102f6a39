import { join } from 'node:path'
import { messageOf } from '../../messages/index.ts'
import { realPathOf } from '../files.ts'
import { childOf } from '../paths.ts'
import type { Repository } from '../repository/repository.ts'
import { lacksObjects, ObjectFiles } from './objects/losses.ts'
import { Pool } from './objects/pool.ts'
import { Preserver } from './objects/preserve.ts'
import { FileCache } from './read/file-cache.ts'
import { type Location, locate, pathsAbove } from './read/location.ts'
import { hasDistantMain, readMain } from './read/main-repository.ts'
import { readRepository } from './read/repository.ts'
import { storedBlobs } from './state/blobs.ts'
import { mustBeRebuilt } from './state/compare.ts'
import type { GitState, GitStates } from './state/state.ts'
import { pinState, saveState, UNREADABLE } from './state/storage.ts'

export interface GitProblem {
  path: string
  message: string
}

/** One repository as it is now. The state is stored and its objects are preserved, but it is not pinned. */
export interface Recording {
  id: string
  state: GitState
  location: Location
  /** Why some of its objects could not be preserved. */
  failure?: string | undefined
}

/** What the recorder remembers about one `.git`. */
interface Memory {
  cache: FileCache
  preserver: Preserver
  objectFiles: ObjectFiles
  last?: Recording & { json: string }
}

/** Records git's state for one worktree. It remembers each file's `lstat`, and reads only what has changed. */
export class GitRecorder {
  readonly repository: Repository
  readonly worktreePath: string
  readonly #memories = new Map<string, Memory>()

  constructor(repository: Repository, worktreePath: string) {
    this.repository = repository
    this.worktreePath = worktreePath
  }

  /**
   * Stores the state of the worktree's repository, those above it, and those in the worktree-relative folders `nested`,
   * and pins it for `owner`. Between two captures, a repository that only the second one has counts as created.
   */
  capture(owner: string, nested: readonly string[]): { states: GitStates; problems: GitProblem[] } {
    const worktree = realPathOf(this.worktreePath)
    const paths = new Set([...['', ...nested].map((folder) => childOf(folder, '.git')), ...pathsAbove(worktree)])
    const states: GitStates = {}
    const problems: GitProblem[] = []
    for (const path of [...paths].sort()) {
      const found = this.captureOne(owner, path)
      if (found.id) states[path] = found.id
      problems.push(...found.problems.map((message) => ({ path, message })))
    }
    const current = new Set(Object.keys(states).map((path) => join(worktree, path)))
    for (const dotGit of this.#memories.keys()) if (!current.has(dotGit)) this.#memories.delete(dotGit)
    return { states, problems }
  }

  /** Stores and pins the state of the one repository whose `.git` is at `path`. There is no `id` if there is none. */
  captureOne(owner: string, path: string): { id?: string; problems: string[] } {
    try {
      const recording = this.record(join(realPathOf(this.worktreePath), path))
      if (!recording) return { problems: [] }
      pinState(this.repository, owner, recording.id)
      return { id: recording.id, problems: problemsOf(path, recording) }
    } catch (error) {
      return { id: UNREADABLE, problems: [`Changes to the repository ${path} cannot be undone: ${messageOf(error)}.`] }
    }
  }

  clearCache(): void {
    this.#memories.clear()
  }

  /** Records the repository at an absolute `.git`, if there is one. It throws if that cannot be read. */
  record(dotGit: string): Recording | undefined {
    const known = this.#memories.get(dotGit)
    // The store never prunes an object while a tree that holds it stays, so checking the state's own tree is enough.
    const intact = known?.last && this.repository.objects.has(known.last.id) ? known : undefined
    const hasShrunk = intact?.last && intact.objectFiles.haveShrunk(`${intact.last.location.commonDir}/objects`)
    if (!hasShrunk && intact?.cache.isFresh()) return intact.last
    this.#memories.delete(dotGit)
    const memory = intact ?? { cache: new FileCache(), preserver: new Preserver(), objectFiles: new ObjectFiles() }
    const { cache, last } = memory
    cache.begin()
    const location = cache.watch(dotGit) && locate(dotGit)
    if (!location) return undefined
    const source = { cache, blobs: storedBlobs(this.repository) }
    const state = readRepository(source, location)
    if (state.surroundings && hasDistantMain(realPathOf(this.worktreePath), dotGit, location))
      state.surroundings.main = readMain(source, location)
    const objectsDir = `${location.commonDir}/objects`
    if (!intact) memory.objectFiles.haveShrunk(objectsDir)
    const pool = new Pool(this.repository, state.format)
    if (hasShrunk && state.surroundings && lacksObjects(pool, source.blobs, objectsDir, state))
      state.surroundings.hasLostObjects = true
    const json = JSON.stringify(state)
    if (json !== last?.json || last.failure || last.location.commonDir !== location.commonDir) {
      const failure = this.#preserve(memory.preserver, location.commonDir, state)
      memory.last = { id: saveState(this.repository, state), state, location, failure, json }
    }
    this.#memories.set(dotGit, memory)
    return memory.last
  }

  /** Preserves the objects of a repository and its submodules. Where that fails, it notes so in the state. */
  #preserve(preserver: Preserver, commonDir: string, state: GitState): string | undefined {
    let failure: string | undefined
    try {
      preserver.preserve(new Pool(this.repository, state.format), `${commonDir}/objects`)
    } catch (error) {
      failure = messageOf(error)
    }
    const { inner: own, main } = state.surroundings ?? {}
    for (const [path, inner] of Object.entries({ ...own, ...main?.surroundings?.inner })) {
      if (path.startsWith('modules/')) failure = this.#preserve(preserver, `${commonDir}/${path}`, inner) ?? failure
    }
    if (failure) state.surroundings?.omitted.push('objects')
    return failure
  }
}

function problemsOf(path: string, { state, failure }: Recording): string[] {
  const problems: string[] = []
  if (failure) problems.push(`Commits that are deleted from ${path} cannot be brought back: ${failure}.`)
  if (state.surroundings?.hasLostObjects && !mustBeRebuilt(state))
    problems.push(`Objects that ${path} needs were deleted from its git folder, and that cannot be undone.`)
  if (state.index.isDamaged) problems.push(`The index of ${path} cannot be read, so it can only be put back whole.`)
  return problems
}
