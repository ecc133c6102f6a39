import type { PlaceFinder } from '../permissions/index.ts'
import type { DiskUse, FarFiles, SnapshotOperations, UndoOperations } from '../snapshot/index.ts'
import type { Workspace } from '../workspace/index.ts'

/** A folder on another machine, in which a runtime's sessions work. `connectWorkspace` makes one. */
export interface RemoteWorkspace extends AsyncDisposable {
  /** The far side's `--root`, as a real path. Worktrees are this folder, or folders under it. */
  readonly root: string
  /** The name of the far machine. */
  readonly host: string
  /** Ends the link, and all commands that were started through it. */
  close(): Promise<void>

  /** @internal Like `close`, but the next request connects again. */
  disconnect(): Promise<void>
  /** @internal The real path of a worktree, which may be given relative to the root. It rejects if that is no folder. */
  locate(worktree: string, needsLog?: boolean): Promise<string>
  /** @internal */
  findPlaces: PlaceFinder
  /** @internal For each path, the real places that an undo of it changes. */
  placesChangedAt(worktree: string, paths: readonly string[]): Promise<string[][]>
  /** @internal */
  gc(): Promise<DiskUse>
  /** @internal */
  toolsFor(sessionId: string): Workspace
  /** @internal */
  operationsFor(sessionId: string, worktree: string): FarOperations
}

export interface FarOperations extends FarFiles {
  run(operation: keyof SnapshotOperations, args: unknown[]): Promise<unknown>
  runUndo(operation: keyof UndoOperations, args: unknown[]): Promise<unknown>
}
