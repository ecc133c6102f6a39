import type {
  AgentEvent,
  FileDiff,
  Message,
  OnConflict,
  RevertMark,
  SessionInfo,
  SessionStatus,
} from '../messages/index.ts'
import type { SessionStore } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'

/** Hears every event as it happens. It is never awaited, and what it throws harms no run. */
export interface EventPublisher {
  publish(input: { sessionId: string; event: AgentEvent }): unknown
}

/** Keeps what each session is doing. */
export interface StatusTracker {
  get(sessionId: string): SessionStatus
  set(sessionId: string, status: SessionStatus): void
}

export interface SummaryService {
  /** The agent's net change to each file, from the first step of `messages` to the last. */
  computeDiff(input: { messages: readonly Message[]; snapshot: SnapshotTracker }): Promise<FileDiff[]>
  /** Zeroes the session's summary, and with a tracker, stores a turn's diffs on its prompt. */
  summarize(input: {
    sessionId: string
    messageId: string
    store: SessionStore
    snapshot?: SnapshotTracker
  }): Promise<void>
  /** The stored diffs of a turn. */
  diff(input: { sessionId: string; store: SessionStore; messageId?: string }): Promise<FileDiff[]>
}

export interface RevertRuntime {
  revert(input: { sessionId: string; onConflict?: OnConflict } & RevertMark, store: SessionStore): Promise<SessionInfo>
  unrevert(input: { sessionId: string; onConflict?: OnConflict }, store: SessionStore): Promise<SessionInfo>
  /** Makes a pending revert final. */
  cleanup(input: { sessionId: string }, store: SessionStore): Promise<void>
  assertNotBusy(sessionId: string): Promise<void>
}

export interface SessionRevertCapability {
  /** The one session that it serves, where there is only one. */
  readonly sessionId?: string
  snapshotTracker(sessionId: string): SnapshotTracker | undefined
  readonly summaryService: SummaryService
  readonly revertRuntime: RevertRuntime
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
