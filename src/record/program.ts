import type { Baseline, Cause, PathChange, StopMode, TurnOutcome } from '../messages/index.ts'
import { isRunning, type ProcessIdentity, thisProcess } from '../process/identity.ts'
import type { LogPosition } from '../snapshot/index.ts'

/** A program that `belay exec` runs. It holds no lease: whoever takes the session brings its changes up to date. */
export interface ProgramRecord {
  runId: string
  /** The `belay exec` process. */
  runner: ProcessIdentity
  /** How far its changes have been recorded. */
  cursor: ProgramCursor
  /** Absolute paths whose changes are dropped. A `*` at the end stands for the rest of a name. */
  leaveOut: string[]
  /** The prompt of the turn that its next changes go to. */
  label: string
  /** That prompt's id, once the turn has begun. */
  messageId?: string
  /** Whether a turn has had this label already. */
  labelIsUsed?: boolean
  /** What undos have written since the cursor, which must not be recorded. */
  accounted?: Accounted
  stop?: { mode: StopMode; cause: Cause; at: number }
  /** It has ended, and its last changes are still to be recorded. */
  outcome?: TurnOutcome
}

export type ProgramCursor = { baseline: Baseline } | { position: LogPosition }

export interface Accounted {
  /** The state from which the program's next change to each path begins. */
  files: Pick<PathChange, 'path' | 'after'>[]
  /** The `.git` of each repository whose state was changed. */
  git: string[]
}

/** How long a runner on another host may leave a stop unanswered before it counts as dead. */
const UNANSWERED_MS = 30_000

export function isOnThisHost({ runner }: ProgramRecord): boolean {
  return runner.host === thisProcess().host
}

/** Whether the `belay exec` process is alive. It sends no heartbeat, since Ctrl+Z suspends it for any length of time. */
export function hasLiveRunner(program: ProgramRecord): boolean {
  const { runner, stop } = program
  if (isOnThisHost(program)) return isRunning(runner.pid, runner.startedAt)
  return !stop || stop.mode === 'graceful' || Date.now() - stop.at < UNANSWERED_MS
}
