import type {
  FileDiff,
  Message,
  OnConflict,
  RevertMark,
  RevertPreview,
  SessionEvent,
  SessionInfo,
  Uncovered,
} from '../messages/index.ts'
import { BelayError, callsIn, mayHaveRun, NO_CHANGES, summaryOf, turnAround } from '../messages/index.ts'
import type { Journal, Lease, SessionStore } from '../record/index.ts'
import { requireRecord } from '../record/index.ts'
import { guarded } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { RevertConflictError } from './errors.ts'
import { finalizeRevert } from './finalize.ts'
import { carryOutJournal } from './journal.ts'
import type { Steps } from './kinds/index.ts'
import { kindsOf } from './kinds/index.ts'
import type { UndoRequest } from './kinds/kind.ts'
import { findBoundary, planSteps } from './plan.ts'
import type { SummaryService, TurnUndo } from './ports.ts'
import { recoverFiles } from './recovery.ts'
import { netDiff, storeTurnSummary } from './summary.ts'

export interface SessionUndoOptions {
  sessionId: string
  /** Without a tracker, there is only the conversation to take back. */
  tracker: SnapshotTracker | undefined
  /** Gets the `session.diff` event of each revert and unrevert. */
  publish?(event: SessionEvent): unknown
  /** Replaces the built-in way to store a turn's diffs. */
  storeSummary?: SummaryService['summarize']
}

const UNRECORDED: Uncovered = {
  reason: 'outside-worktree',
  message: 'The session has no worktree, so whatever its tools did to files was not recorded.',
}

/** Undo for one session. Each method that changes something takes the session's lease as an argument. */
export class SessionUndo implements TurnUndo {
  readonly tracker: SnapshotTracker | undefined
  readonly #options: SessionUndoOptions
  readonly #kinds = kindsOf(() => this.#requireTracker())

  constructor(options: SessionUndoOptions) {
    this.tracker = options.tracker
    this.#options = options
  }

  /** What a revert would do, or without a message, an unrevert. It changes nothing. */
  async preview(store: SessionStore, target: Partial<RevertMark>): Promise<RevertPreview> {
    const { sessionId } = this.#options
    const { messageId } = target
    const record = await requireRecord(store, sessionId)
    const { patches = [], undone = [] } =
      messageId === undefined ? {} : findBoundary(await store.messages(sessionId), { ...target, messageId })
    const { report } = await planSteps(this.#kinds, { record, patches, onConflict: undefined })
    return this.#ranUnrecorded(undone) ? { ...report, uncovered: [{ ...UNRECORDED }] } : report
  }

  async revert(
    lease: Lease,
    { onConflict, ...target }: RevertMark & { onConflict?: OnConflict },
  ): Promise<SessionInfo> {
    await this.recover(lease)
    await lease.catchUp()
    const { mark, patches, undone } = findBoundary(await lease.store.messages(lease.sessionId), target)
    if (mark.only === 'files' && this.#ranUnrecorded(undone)) {
      throw new BelayError('not-bound', `${UNRECORDED.message} Create sessions with a worktree to undo files.`)
    }
    const { steps, conflicts: skipped } = await this.#plan({ record: lease.record, patches, onConflict })
    const takenBack = patches.map(({ changes }) => changes.filter(({ path }) => !skipped.includes(path)))
    const files = takenBack.length > 0 ? await this.#requireTracker().diffChanges(takenBack) : []
    const revert = { ...mark, ...(skipped.length > 0 && { skipped }) }
    await this.#carryOut(lease, { ...steps, revert, summary: summaryOf(files) })
    return this.#announce(lease, mark.messageId, files)
  }

  async unrevert(lease: Lease, onConflict: OnConflict | undefined): Promise<SessionInfo> {
    await this.recover(lease)
    const { info } = lease.record
    if (!info.revert) return info
    const { steps } = await this.#plan({ record: lease.record, patches: [], onConflict })
    await this.#carryOut(lease, { ...steps, summary: NO_CHANGES })
    return this.#announce(lease, info.revert.messageId, [])
  }

  async finalize(lease: Lease): Promise<void> {
    await finalizeRevert(lease, this.tracker, this.#options.storeSummary ?? storeTurnSummary)
  }

  async summarize(lease: Lease, messages: readonly Message[], messageId: string): Promise<FileDiff[]> {
    lease.edit((record) => ({ ...record, info: { ...record.info, summary: NO_CHANGES } }))
    return this.tracker ? netDiff(turnAround(messages, messageId), this.tracker) : []
  }

  recover(lease: Lease): Promise<void> {
    return recoverFiles(lease, this.tracker)
  }

  /** Returns the steps, and the paths that they skip because of conflicts. */
  async #plan(request: UndoRequest): Promise<{ steps: Steps; conflicts: string[] }> {
    const { steps, report } = await planSteps(this.#kinds, request)
    if (report.conflicts.length > 0 && !request.onConflict) throw new RevertConflictError(report.conflicts)
    return { steps, conflicts: request.onConflict === 'skip' ? report.conflicts : [] }
  }

  async #carryOut(lease: Lease, journal: Journal): Promise<void> {
    await lease.flush((record) => ({ record: { ...record, journal } }))
    await carryOutJournal(lease, this.#kinds)
  }

  #announce(lease: Lease, messageId: string, files: FileDiff[]): SessionInfo {
    const event = { type: 'session.diff', messageId, files, revert: true } as const
    lease.log(event)
    guarded('An event publisher', () => this.#options.publish?.(event))
    return lease.record.info
  }

  /** Whether tools ran in these messages with nothing to record what they did to files. */
  #ranUnrecorded(messages: readonly Message[]): boolean {
    return !this.tracker && callsIn(messages).some(mayHaveRun)
  }

  #requireTracker(): SnapshotTracker {
    if (this.tracker) return this.tracker
    const { sessionId } = this.#options
    throw new BelayError('not-bound', `The session ${sessionId} has changed files, but no worktree is bound to it.`)
  }
}
