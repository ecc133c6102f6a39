import { hostname } from 'node:os'
import { BelayError, type SessionInfo } from '../messages/index.ts'

/** This machine's name, as a session's `home` records it. An empty variable counts as unset. */
export function thisHost(): string {
  return process.env.BELAY_HOST_NAME?.trim() || hostname()
}

/** Whether the session's files are another host's. A folder here may have the same path, and must be left alone. */
export function isAway({ worktree, home }: SessionInfo): boolean {
  return worktree !== undefined && home !== undefined && home !== thisHost()
}

export function filesAreAway({ home }: SessionInfo): BelayError {
  const advice = `Work there, or through its workers. If this is that host, set BELAY_HOST_NAME=${home}.`
  return new BelayError('worktree-missing', `This session's files are on ${home}, not ${thisHost()}. ${advice}`)
}
