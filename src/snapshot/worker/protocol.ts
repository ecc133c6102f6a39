import type { SnapshotOperations, SnapshotTarget } from '../port.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import type { UndoOperations } from '../undo-port.ts'

/** What a worker thread is started with. */
export interface WorkerData extends WorktreeSettings {
  /** Unique to the thread. It is part of the names of the thread's claims and drafts. */
  threadId: string
}

/** These concern processes, which belong to the main thread. */
export type HostOperation = 'runsWithCommands' | 'endCommands' | 'openLog' | 'closeLog'

export interface Job {
  operation: keyof SnapshotOperations | Exclude<keyof UndoOperations, HostOperation> | 'gc'
  target: SnapshotTarget
  args: unknown[]
  /** The paths that another thread has seen change since the last full pass. */
  touched: string[]
  /** Belay's own files in the worktree, beyond the data folder. */
  ownFiles: string[]
}

export type JobResult = { value: unknown } | { code: string; message: string; why?: string }

/** A longer `Job.touched` is not complete, and stands for a full pass. */
export const MAX_TOUCHED = 5_000
