import type { OnConflict, PathChange } from '../../messages/index.ts'
import { namesIn } from '../files.ts'
import { FOLDER, isFolder } from '../git/modes.ts'
import { ancestorsOf, byPath, childOf } from '../paths.ts'
import { changeOf } from '../scan/compare.ts'
import { type Found, same } from '../scan/path-state.ts'
import type { Worktree } from '../scan/worktree.ts'
import type { SnapshotTracker, UndoPlan } from '../tracker.ts'
import { mergeEntries } from './merge.ts'

type Patches = Parameters<SnapshotTracker['planUndo']>[0]

/** What is at a path, and what the plan so far would put there. */
interface Slot {
  path: string
  now: Found
  goal: Found
  outcome: 'restored' | 'merged' | 'conflicts'
}

/** Takes patches back in memory, in the order given. */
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
  // Before the worktree is read: storing what is there now could hide that the store has been lost.
  for (const history of histories.values()) {
    for (const { before } of history) if (before?.hash) worktree.objects.read('blob', before.hash)
  }
  const plan = new Plan(worktree, onConflict === 'overwrite')
  for (const [path, history] of histories) plan.takeBack(path, history)
  return plan.finish()
}

class Plan {
  readonly #worktree: Worktree
  readonly #overwrite: boolean
  readonly #slots = new Map<string, Slot>()

  constructor(worktree: Worktree, overwrite: boolean) {
    this.#worktree = worktree
    this.#overwrite = overwrite
  }

  takeBack(path: string, history: readonly (PathChange & { uncertain?: boolean })[]): void {
    const slot = this.#slot(path)
    for (const { before, after, uncertain } of history) {
      if (same(slot.goal, before)) continue
      // A folder that the call made goes whatever its mode has become.
      const asLeft = same(slot.goal, after) || (isFolder(slot.goal) && isFolder(after) && !isFolder(before))
      if (asLeft && !uncertain) {
        slot.goal = before
        continue
      }
      // Nor does a folder's mode matter once it is gone, or has been made again.
      if (!uncertain && isFolder(before) && (slot.goal ? isFolder(slot.goal) && !isFolder(after) : isFolder(after)))
        continue
      const merged =
        uncertain || slot.now?.gap ? undefined : mergeEntries(this.#worktree.objects, after, slot.goal, before)
      slot.goal = merged ?? before
      if (slot.outcome !== 'conflicts') slot.outcome = merged ? 'merged' : 'conflicts'
    }
    if (slot.outcome !== 'conflicts') return
    if (same(slot.now, history.at(-1)?.before)) Object.assign(slot, { goal: slot.now, outcome: 'restored' })
    else if (!this.#overwrite || slot.now?.gap) slot.goal = slot.now
  }

  finish(): UndoPlan {
    for (const slot of this.#changing().reverse()) if (isFolder(slot.now) && !isFolder(slot.goal)) this.#vacate(slot)
    for (const slot of this.#changing()) if (slot.goal) this.#makeWay(slot)
    const changing = this.#changing()
    const files = changing.filter(({ now, goal }) => [now, goal].some((entry) => entry && !isFolder(entry)))
    const listed = (slots: Slot[], outcome: Slot['outcome']): string[] =>
      slots.flatMap((slot) => (slot.outcome === outcome ? [slot.path] : [])).sort()
    return {
      changes: changing.map(({ path, now, goal }) => changeOf(path, now, goal)),
      restored: listed(files, 'restored'),
      merged: listed(files, 'merged'),
      conflicts: listed([...this.#slots.values()], 'conflicts'),
    }
  }

  /** A folder that still holds something stays. That is a conflict only if a file should take its place. */
  #vacate(slot: Slot): void {
    const staying = this.#childrenOf(slot.path).some((path) => !this.#slots.has(path) || this.#slot(path).goal)
    if (!staying) return
    if (slot.goal) slot.outcome = 'conflicts'
    const contents = slot.goal && this.#overwrite ? this.#contentsOf(slot.path) : undefined
    if (!contents) slot.goal = slot.now
    for (const inner of contents ?? []) inner.goal = undefined
  }

  /** All that is under a folder, or nothing if some of it could not be brought back. */
  #contentsOf(folder: string): Slot[] | undefined {
    let contents: Slot[] = []
    for (const path of this.#childrenOf(folder)) {
      const slot = this.#worktree.isOffLimits(path) ? undefined : this.#slot(path)
      if (!slot?.now || slot.now.gap) return undefined
      const inner = isFolder(slot.now) ? this.#contentsOf(path) : []
      if (!inner) return undefined
      contents = contents.concat(slot, inner)
    }
    return contents
  }

  /** Whatever is to be written needs real folders above it. */
  #makeWay(slot: Slot): void {
    const lacking = ancestorsOf(slot.path)
      .map((path) => this.#slot(path))
      .filter(({ goal }) => !isFolder(goal))
    const obstacle = lacking.find(({ goal }) => goal)
    if (obstacle) {
      slot.outcome = 'conflicts'
      if (!this.#overwrite || obstacle.now?.gap) {
        slot.goal = slot.now
        return
      }
      obstacle.outcome = 'conflicts'
    }
    for (const folder of lacking) folder.goal = isFolder(folder.now) ? folder.now : { mode: FOLDER | 0o755 }
  }

  #childrenOf(folder: string): string[] {
    return namesIn(this.#worktree.absolute(folder)).map((name) => childOf(folder, name))
  }

  #changing(): Slot[] {
    return [...this.#slots.values()].filter(({ now, goal }) => !same(now, goal)).sort(byPath)
  }

  #slot(path: string): Slot {
    let slot = this.#slots.get(path)
    if (!slot) {
      const now = this.#worktree.look(path)
      slot = { path, now, goal: now, outcome: 'restored' }
      this.#slots.set(path, slot)
    }
    return slot
  }
}
