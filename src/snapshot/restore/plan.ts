import type { OnConflict, PathChange } from '../../messages/index.ts'
import { namesIn } from '../files.ts'
import { FOLDER, isFolder } from '../git/modes.ts'
import { ancestorsOf, byPath, childOf } from '../paths.ts'
import { changeOf } from '../scan/compare.ts'
import { isSameState, type PathState } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { SnapshotTracker, UndoPlan } from '../tracker.ts'
import { mergeEntries } from './merge.ts'

type Patches = Parameters<SnapshotTracker['planUndo']>[0]

/** What is at a path, and what the plan so far would put there. */
interface PlannedPath {
  path: string
  current: PathState
  target: PathState
  outcome: 'restored' | 'merged' | 'conflicts'
}

/** Works out the changes that undo `patches`, in the order given. It writes nothing to the worktree. */
export function planUndo(worktree: Worktree, patches: Patches, onConflict?: OnConflict): UndoPlan {
  worktree.assertPresent()
  const histories = new Map<string, (PathChange & { uncertain?: boolean })[]>()
  for (const { changes, uncertain } of patches) {
    for (const change of changes) {
      worktree.assertWritable(change.path)
      const history = histories.get(change.path) ?? []
      history.push({ ...change, uncertain })
      histories.set(change.path, history)
    }
  }
  // Check the store before reading the worktree. Reading stores the current content, which could hide a lost store.
  for (const history of histories.values()) {
    for (const { before } of history) if (before?.hash) worktree.objects.read('blob', before.hash)
  }
  const plan = new Plan(worktree, onConflict === 'overwrite')
  for (const [path, history] of histories) plan.undoHistory(path, history)
  return plan.finish()
}

class Plan {
  readonly #worktree: Worktree
  readonly #overwrite: boolean
  readonly #paths = new Map<string, PlannedPath>()

  constructor(worktree: Worktree, overwrite: boolean) {
    this.#worktree = worktree
    this.#overwrite = overwrite
  }

  undoHistory(path: string, history: readonly (PathChange & { uncertain?: boolean })[]): void {
    const planned = this.#plannedAt(path)
    for (const { before, after, uncertain } of history) {
      if (isSameState(planned.target, before)) continue
      // A folder that the call created is removed even if its mode has changed since.
      const isAsCallLeftIt =
        isSameState(planned.target, after) || (isFolder(planned.target) && isFolder(after) && !isFolder(before))
      if (isAsCallLeftIt && !uncertain) {
        planned.target = before
        continue
      }
      // There is no mode to restore on a folder that someone has since deleted, or has created again after the call
      // removed it.
      if (
        !uncertain &&
        isFolder(before) &&
        (planned.target ? isFolder(planned.target) && !isFolder(after) : isFolder(after))
      )
        continue
      const merged =
        uncertain || planned.current?.gap
          ? undefined
          : mergeEntries(this.#worktree.objects, after, planned.target, before)
      planned.target = merged ?? before
      if (planned.outcome !== 'conflicts') planned.outcome = merged ? 'merged' : 'conflicts'
    }
    if (planned.outcome !== 'conflicts') return
    if (isSameState(planned.current, history.at(-1)?.before))
      Object.assign(planned, { target: planned.current, outcome: 'restored' })
    else if (!this.#overwrite || planned.current?.gap) planned.target = planned.current
  }

  finish(): UndoPlan {
    for (const planned of this.#changing().reverse())
      if (isFolder(planned.current) && !isFolder(planned.target)) this.#planFolderRemoval(planned)
    for (const planned of this.#changing()) if (planned.target) this.#planParentFolders(planned)
    const changing = this.#changing()
    const files = changing.filter(({ current, target }) => [current, target].some((entry) => entry && !isFolder(entry)))
    const listed = (paths: PlannedPath[], outcome: PlannedPath['outcome']): string[] =>
      paths.flatMap((planned) => (planned.outcome === outcome ? [planned.path] : [])).sort()
    return {
      changes: changing.map(({ path, current, target }) => changeOf(path, current, target)),
      restored: listed(files, 'restored'),
      merged: listed(files, 'merged'),
      conflicts: listed([...this.#paths.values()], 'conflicts'),
    }
  }

  /** A folder is not removed while something remains in it. That is a conflict only if a file should take its place. */
  #planFolderRemoval(planned: PlannedPath): void {
    const hasRemainingChild = this.#childrenOf(planned.path).some(
      (path) => !this.#paths.has(path) || this.#plannedAt(path).target,
    )
    if (!hasRemainingChild) return
    if (planned.target) planned.outcome = 'conflicts'
    const contents = planned.target && this.#overwrite ? this.#contentsOf(planned.path) : undefined
    if (!contents) planned.target = planned.current
    for (const inner of contents ?? []) inner.target = undefined
  }

  /**
   * Everything under a folder, or `undefined` if any of it cannot be stored, because deleting that could not be undone.
   */
  #contentsOf(folder: string): PlannedPath[] | undefined {
    let contents: PlannedPath[] = []
    for (const path of this.#childrenOf(folder)) {
      const planned = this.#worktree.isOffLimits(path) ? undefined : this.#plannedAt(path)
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
      .map((path) => this.#plannedAt(path))
      .filter(({ target }) => !isFolder(target))
    const obstacle = missingFolders.find(({ target }) => target)
    if (obstacle) {
      planned.outcome = 'conflicts'
      if (!this.#overwrite || obstacle.current?.gap) {
        planned.target = planned.current
        return
      }
      obstacle.outcome = 'conflicts'
    }
    for (const folder of missingFolders)
      folder.target = isFolder(folder.current) ? folder.current : { mode: FOLDER | 0o755 }
  }

  #childrenOf(folder: string): string[] {
    return namesIn(this.#worktree.absolute(folder)).map((name) => childOf(folder, name))
  }

  #changing(): PlannedPath[] {
    return [...this.#paths.values()].filter(({ current, target }) => !isSameState(current, target)).sort(byPath)
  }

  #plannedAt(path: string): PlannedPath {
    let planned = this.#paths.get(path)
    if (!planned) {
      const current = this.#worktree.stateAt(path)
      planned = { path, current, target: current, outcome: 'restored' }
      this.#paths.set(path, planned)
    }
    return planned
  }
}
