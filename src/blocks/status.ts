import type { StatusTracker } from '../agent/index.ts'
import type { SessionStatus } from '../messages/index.ts'

/** What each session of this process is doing. Idle sessions take no room. */
export class SessionStatusManager implements StatusTracker {
  readonly #active = new Map<string, SessionStatus>()

  get(sessionId: string): SessionStatus {
    return { ...(this.#active.get(sessionId) ?? { type: 'idle' }) }
  }

  set(sessionId: string, status: SessionStatus): void {
    if (status.type === 'idle') this.#active.delete(sessionId)
    else this.#active.set(sessionId, { ...status })
  }

  /** The sessions that are not idle. */
  list(): Map<string, SessionStatus> {
    return structuredClone(this.#active)
  }

  reset(): void {
    this.#active.clear()
  }
}
