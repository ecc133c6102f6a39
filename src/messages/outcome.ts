/** From weakest to strongest. */
export const STOP_MODES = ['graceful', 'auto', 'force'] as const
export type StopMode = (typeof STOP_MODES)[number]

export function strongerStop(a: StopMode, b: StopMode | undefined): StopMode {
  return b && STOP_MODES.indexOf(b) > STOP_MODES.indexOf(a) ? b : a
}

/** The mode that a request for a stop comes to. A second `auto` forces. */
export function escalate(asked: StopMode, current: StopMode | undefined): StopMode {
  return asked === 'auto' && current === 'auto' ? 'force' : strongerStop(asked, current)
}

/** Why something was stopped. */
export interface Cause {
  source: 'user' | 'abort-signal' | 'parent' | 'timeout' | 'permission-breaker' | 'shutdown' | 'stop-when'
  reason?: string
}

/** With `waiting`, the run has ended but its turn has not: an answer starts another run of it. */
export type RunStatus = 'completed' | 'terminated' | 'stopped' | 'aborted' | 'failed' | 'max-steps' | 'waiting'

/** How a turn ended. */
export interface TurnOutcome {
  status: RunStatus
  cause?: Cause
  error?: { code: string; message: string }
}

/** How a call ended. `skipped` never started; `abandoned` ignored its signal past the grace time. */
export type CallStatus = 'succeeded' | 'failed' | 'denied' | 'aborted' | 'skipped' | 'abandoned'

/** From strictest to loosest. */
export const PERMISSION_MODES = ['ask', 'accept-edits', 'auto'] as const
export type PermissionMode = (typeof PERMISSION_MODES)[number]

/** A person's answer to a question about a call. `always` also covers calls like it. */
export type PermissionReply = 'allow' | 'always' | 'deny'

export interface PermissionAnswer {
  reply: PermissionReply
  /** The model is told of it. */
  reason?: string
  /** Who answered. It is stored with the call, and the model is not told. */
  by?: string
  /** The arguments to run the call with, in place of the model's. They are checked like the model's. */
  args?: unknown
}

export interface SessionStatus {
  type: 'idle' | 'busy' | 'retry' | 'waiting' | 'stopping'
}
