import type { AgentEvent, SessionStatus } from '../messages/index.ts'
import type { SessionStore } from '../record/index.ts'
import type { SessionRevertCapability } from '../undo/index.ts'

/** Gets every event as it happens. It is never awaited, and what it throws harms no run. */
export interface EventPublisher {
  publish(input: { sessionId: string; event: AgentEvent }): unknown
}

/** Keeps what each session is doing. */
export interface StatusTracker {
  get(sessionId: string): SessionStatus
  set(sessionId: string, status: SessionStatus): void
}

/** What an agent can be connected to. It needs none of them. */
export interface Ports {
  eventPublishers?: readonly EventPublisher[]
  statusTracker?: StatusTracker
  /** With a store, a run loads its history from its session and records its turn there. */
  store?: SessionStore
  /** Records what calls change. With a store, it also settles a pending revert and has the turn summarised. */
  sessionRevert?: SessionRevertCapability
}
