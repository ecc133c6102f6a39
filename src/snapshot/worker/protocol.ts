import type { CommandOperations } from '../../workspace/commands/index.ts'
import type { SnapshotOperations, SnapshotTarget } from '../port.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import type { UndoOperations } from '../undo-port.ts'

/** What a worker thread is started with. */
export interface WorkerData extends WorktreeSettings {
  /** Unique to the thread. It is part of the names of the thread's claims and drafts. */
  threadId: string
  /**
   * Shared with the main thread. It holds the serial of the job that is running, or 0. The main thread takes back the
   * jobs that wait behind that one by replacing it with the serial of the last of them, negated.
   */
  running: Int32Array
}

/** These concern processes, which belong to the main thread. */
export type HostOperation = 'runsWithCommands' | 'endCommands' | 'openLog' | 'closeLog' | keyof CommandOperations

export interface Job {
  operation: keyof SnapshotOperations | Exclude<keyof UndoOperations, HostOperation> | 'gc'
  target: SnapshotTarget
  args: unknown[]
  /** The paths that another thread has seen change since the last full pass. */
  touched: string[]
  /** Belay's own files in the worktree, beyond the data folder. */
  ownFiles: string[]
  /** Another thread did the last job in this store, so `touched` does not tell all that has changed. */
  hasMoved?: true
}

export interface Order {
  job: Job
  /** Counts a thread's jobs from 1. */
  serial: number
}

export type JobResult = { value: unknown } | { code: string; message: string; why?: string }

export interface Answer {
  result: JobResult
  /** The job has left the thread with a large heap, and the thread has no cache that would be missed. */
  isSwollen: boolean
}

/** A longer `Job.touched` is not complete, and stands for a full pass. */
export const MAX_TOUCHED = 5_000
