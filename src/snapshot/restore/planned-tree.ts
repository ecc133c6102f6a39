import type { Conflict, RevertedChange } from '../../messages/index.ts'
import { namesIn } from '../files.ts'
import { FOLDER, isFolder } from '../git/modes.ts'
import { ancestorsOf, byPath, childOf } from '../paths.ts'
import type { PathState } from '../scan/path-state.ts'
import { isSameState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { FileStep } from '../undo-port.ts'

/** One change to a path, and the conflict that its step brings with it. */
export type PathStep = RevertedChange & Pick<FileStep, 'conflict'>

/** What is at a path, and what the plan so far would put there. */
export interface PlannedPath {
  path: string
  current: PathState
  target: PathState
  merged: boolean
  private: boolean
  conflict?: Omit<Conflict, 'path'>
  /** The path is not taken back, because of its conflict or because it is a folder that still holds something. */
  left: boolean
}

/** The paths that a plan touches. It makes their targets into a tree that can exist: files need folders, and so on. */
export class PlannedTree {
  readonly #worktree: Worktree
  readonly #overwrite: boolean
  readonly #removedRepositories: readonly string[]
  readonly #paths = new Map<string, PlannedPath>()

  constructor(worktree: Worktree, overwrite: boolean, removedRepositories: readonly string[]) {
    this.#worktree = worktree
    this.#overwrite = overwrite
    this.#removedRepositories = removedRepositories
  }

  at(path: string): PlannedPath {
    let planned = this.#paths.get(path)
    if (!planned) {
      const current = this.#worktree.stateAt(path)
      planned = { path, current, target: current, merged: false, private: false, left: false }
      this.#paths.set(path, planned)
    }
    return planned
  }

  all(): PlannedPath[] {
    return [...this.#paths.values()].sort(byPath)
  }

  changing(): PlannedPath[] {
    return this.all().filter(({ current, target }) => !isSameState(current, target))
  }

  /** Call it once the target of every path has been set. `steps` are those that the plan takes back, in order. */
  planFolders(steps: readonly FileStep[]): void {
    for (const planned of this.changing().reverse()) {
      if (isFolder(planned.current) && !isFolder(planned.target)) this.#planFolderRemoval(planned)
    }
    const written = this.changing().filter(({ target }) => target)
    const givingWay = this.#overwrite ? this.#underEarlierFiles(written, steps) : new Map<PlannedPath, PlannedPath>()
    for (const planned of written) if (!givingWay.has(planned)) this.#planParentFolders(planned)
    for (const [planned, file] of givingWay) {
      // Another path may have needed the folder after all.
      if (isFolder(file.target)) this.#planParentFolders(planned)
      else Object.assign(planned, { target: undefined, conflict: undefined })
    }
  }

  /**
   * A path can be a file before one step and a folder before another. Where the file is from further back, it is what
   * was there at the boundary, so the paths in the folder give way. Returns each of those, with that file.
   */
  #underEarlierFiles(written: PlannedPath[], steps: readonly FileStep[]): Map<PlannedPath, PlannedPath> {
    const pairs = written.flatMap((planned): [PlannedPath, PlannedPath][] => {
      const file = ancestorsOf(planned.path)
        .map((path) => this.#paths.get(path))
        .find((above) => above?.target && !isFolder(above.target))
      return file && !isSameState(file.current, file.target) ? [[planned, file]] : []
    })
    if (pairs.length === 0) return new Map()
    const lastStep = new Map(steps.flatMap(({ changes }, index) => changes.map(({ path }) => [path, index] as const)))
    return new Map(pairs.filter(([inner, file]) => (lastStep.get(file.path) ?? -1) > (lastStep.get(inner.path) ?? -1)))
  }

  /** A folder is not removed while something remains in it. That is a conflict only if a file should take its place. */
  #planFolderRemoval(planned: PlannedPath): void {
    if (this.#childrenOf(planned.path).every((path) => this.#paths.has(path) && !this.at(path).target)) return
    if (planned.target)
      planned.conflict ??= { reason: 'edited', message: `${planned.path} is now a folder that holds other files.` }
    const contents = planned.target && this.#overwrite ? this.#contentsOf(planned.path) : undefined
    if (!contents) leave(planned)
    for (const inner of contents ?? []) Object.assign(inner, { target: undefined, private: true })
  }

  /** Everything under a folder, or `undefined` if any of it cannot be stored, because deleting that could not be undone. */
  #contentsOf(folder: string): PlannedPath[] | undefined {
    let contents: PlannedPath[] = []
    for (const path of this.#childrenOf(folder)) {
      const planned = this.#worktree.isOffLimits(path) ? undefined : this.at(path)
      if (!planned?.current || planned.current.gap) return undefined
      const inner = isFolder(planned.current) ? this.#contentsOf(path) : []
      if (!inner) return undefined
      contents = contents.concat(planned, inner)
    }
    return contents
  }

  /** Plans the missing folders above a path that is to be written. A file or link in the place of one is a conflict. */
  #planParentFolders(planned: PlannedPath): void {
    const missingFolders = ancestorsOf(planned.path)
      .map((path) => this.at(path))
      .filter(({ target }) => !isFolder(target))
    const obstacle = missingFolders.find(({ target }) => target)
    if (obstacle) {
      const conflict = {
        reason: 'edited',
        message: `${obstacle.path} is no longer a folder, so ${planned.path} has no place.`,
      } as const
      planned.conflict ??= conflict
      if (!this.#overwrite || obstacle.current?.gap) {
        leave(planned)
        return
      }
      Object.assign(obstacle, { conflict: obstacle.conflict ?? conflict, private: true })
    }
    for (const folder of missingFolders)
      folder.target = isFolder(folder.current) ? folder.current : { mode: FOLDER | 0o755 }
  }

  #childrenOf(folder: string): string[] {
    const children = namesIn(this.#worktree.absolute(folder)).map((name) => childOf(folder, name))
    return children.filter((path) => !this.#removedRepositories.includes(path))
  }
}

export function leave(planned: PlannedPath): void {
  planned.target = planned.current
  planned.left = true
}
