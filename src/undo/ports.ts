// The interfaces through which an agent that is assembled by hand reaches undo.
import type {
  DiffOptions,
  DiffSummary,
  FileDiff,
  Message,
  OnConflict,
  RevertMark,
  SessionInfo,
} from '../messages/index.ts'
import { SUMMARY_LIMITS, within } from '../messages/index.ts'
import type { Lease, SessionStore } from '../record/index.ts'
import { LeasedStore } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { Recording } from './recording/mode.ts'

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
  /** The diffs of a turn. */
  diff(input: { sessionId: string; store: SessionStore; messageId?: string } & DiffOptions): Promise<FileDiff[]>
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

/** What a turn needs from undo. A runtime gives it a `SessionUndo`, and `undoOfPort` adapts a `sessionRevert` port. */
export interface TurnUndo {
  /** Absent where the session has no worktree. */
  readonly tracker: SnapshotTracker | undefined
  /** By default, that of `BELAY_RECORDING`. */
  readonly recording?: Recording | undefined
  /** Makes a pending revert final, before the turn begins. */
  finalize(lease: Lease): Promise<void>
  /** Returns what the turn of the prompt `messageId` changed, as it ends. */
  summarize(lease: Lease, messages: readonly Message[], messageId: string): Promise<DiffSummary>
}

export function undoOfPort(port: SessionRevertCapability, sessionId: string): TurnUndo {
  const tracker = port.snapshotTracker(sessionId)
  return {
    tracker,
    finalize: (lease) => port.revertRuntime.cleanup({ sessionId }, new LeasedStore(lease)),
    async summarize(lease, _, messageId) {
      const input = { sessionId, messageId, store: new LeasedStore(lease) }
      await port.summaryService.summarize({ ...input, snapshot: tracker })
      return within(await port.summaryService.diff({ ...input, maxLength: SUMMARY_LIMITS.length }), SUMMARY_LIMITS)
    },
  }
}
