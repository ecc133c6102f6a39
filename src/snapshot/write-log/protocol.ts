// What Belay and the recorder's process say to each other.

import type { SnapshotTarget } from '../port.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import type { LogRecord } from './format.ts'

export interface LogSettings extends WorktreeSettings {
  id: string
  target: SnapshotTarget
  /** Absolute paths that are never recorded. */
  leaveOut: string[]
  /** The user's home, and the temporary and cache folders that the environment names. */
  home: string
  scratch: string[]
}

export interface Launch {
  command: string
  args: readonly string[]
  cwd: string | undefined
  env: NodeJS.ProcessEnv
  umask: number
}

/** A log is named by its tag, which its commands carry. */
export type Order =
  | { type: 'open'; tag: number; settings: LogSettings }
  | { type: 'launch'; ticket: number; tag: number; launch: Launch }
  /** Belay has opened a command's output, so the recorder can close its own descriptor. */
  | { type: 'took-output'; fd: number }
  | { type: 'cut'; ticket: number; tag: number }
  | { type: 'close'; tag: number }

/** What the recorder's main thread tells the thread that answers the kernel. */
export type ThreadOrder =
  | Extract<Order, { type: 'open' | 'cut' | 'close' }>
  | { type: 'launched'; pid: number; tag: number }
  | { type: 'cut-all' | 'finish' }

export type Missed = Extract<LogRecord, { at: 'missed' }>

export interface Cut {
  /** How many segments are closed. */
  segments: number
  /** What the log itself could not be made to hold, as on a full disk. */
  missed: Missed[]
}

export interface Launched {
  pid: number
  startedAt: number
  /** The recorder's descriptor for the command's output. */
  output: number | undefined
}

export type Notice =
  | { type: 'ready'; blocksPrivileges: boolean }
  | { type: 'failed'; reason: string }
  | { type: 'answer'; ticket: number; value: Cut | Launched }
  | { type: 'refusal'; ticket: number; code: string | undefined; message: string }
  | { type: 'exit'; ticket: number; exitCode: number | null; signal: NodeJS.Signals | null }
  /** A command of the log has started a set-uid program, which got none of its privileges. */
  | { type: 'unprivileged'; tag: number; program: string }

/** The tag of the command with which the recorder tries itself out. */
export const TRIAL_TAG = 0

/** The argument with which the recorder shares its terminal with its commands. */
export const WITH_TERMINAL = '--terminal'
