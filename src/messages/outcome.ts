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
  source: 'user' | 'abort-signal' | 'parent' | 'timeout' | 'permission-breaker' | 'shutdown'
  reason?: string
}

export type RunStatus = 'completed' | 'terminated' | 'stopped' | 'aborted' | 'failed' | 'max-steps'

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

/** A call that waits for a person's answer. */
export interface PendingPermission {
  requestId: string
  callId: string
  name: string
  args: unknown
}

export interface SessionStatus {
  type: 'idle' | 'busy' | 'retry' | 'waiting' | 'stopping'
}
