import type { SnapshotOperations, SnapshotTarget } from '../port.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'

/** What a worker thread is started with. */
export interface WorkerData extends WorktreeSettings {
  /** Unique to the thread. It is part of the names of the thread's claims and drafts. */
  threadId: string
}

export interface Job {
  operation: keyof SnapshotOperations | 'gc'
  target: SnapshotTarget
  args: unknown[]
  /** The paths that another thread has seen change since the last full pass. */
  touched: string[]
}

export type JobResult = { value: unknown } | { code: string; message: string }
