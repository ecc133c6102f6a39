import { isAbsolute } from 'node:path'
import type { ToolOwner } from '../executor/index.ts'
import type {
  AbandonReport,
  DiffSummary,
  InterruptedUndo,
  Message,
  PathChange,
  RestoreItem,
  RestoreResult,
  RevertOptions,
  RevertPreview,
  RevertResult,
  SessionEvent,
  TrashItem,
  UnrevertOptions,
} from '../messages/index.ts'
import {
  BelayError,
  contextRequired,
  diffEventFields,
  NO_CHANGES,
  reversed,
  SUMMARY_LIMITS,
  toBelayError,
  totalOf,
  turnAround,
} from '../messages/index.ts'
import type { Lease, SessionRecord, SessionStore } from '../record/index.ts'
import { isLive, MessageReader, requireRecord } from '../record/index.ts'
import { guarded, warn } from '../scope/index.ts'
import type { SnapshotTracker, UndoOperations } from '../snapshot/index.ts'
import { assertAllowed, repeatsUnfinished } from './checks.ts'
import { revertsAfter } from './commit.ts'
import { diffsWithin, netSummary } from './diffs.ts'
import { type EffectsPlan, planEffects } from './effects/plan.ts'
import { agentOf, type Compensator, needsContext, runCompensations } from './effects/run.ts'
import { stepsLeft, withNewAttempt, withStepSkipped } from './effects/steps.ts'
import { cannotCompensate, namingEnded, stillRunning, unfinishedUndo } from './errors.ts'
import { finalizeRevert, needsFinalizing } from './finalize.ts'
import { abandonJournal, carryOutJournal } from './journal.ts'
import { writeMarks } from './marks.ts'
import { requireTracker, undoOperationsOf } from './operations.ts'
import { withOnlyCopies } from './plan/only-copies.ts'
import { planUndo, runsOf, type StartedCommand } from './plan/plan.ts'
import { messagesForUndo } from './plan/reach.ts'
import { ranUnrecorded, UNRECORDED } from './plan/report.ts'
import type { Selection } from './plan/selection.ts'
import { selectRedo, selectUndo } from './plan/selection.ts'
import type { SummaryService, TurnUndo } from './ports.ts'
import { hasCrashedCalls } from './recording/crashed-calls.ts'
import { collectFollowUps, withFindings } from './recording/follow-ups.ts'
import type { Recording } from './recording/mode.ts'
import { recoverFiles, warnUnlessReported } from './recovery.ts'
import { restoreFromTrash } from './restore.ts'
import type { Summaries } from './summary.ts'
import { withoutUnreported } from './unreported.ts'

export interface SessionUndoOptions {
  sessionId: string
  /** Without a tracker, there is only the conversation to take back. */
  tracker: SnapshotTracker | undefined
  recording?: Recording | undefined
  /** Without one, an undo that has compensations to run is refused. */
  compensator?: Compensator
  /** Gets the `session.diff` event of each revert and unrevert. */
  publish?(event: SessionEvent): unknown
  /** Replaces the built-in way to store a turn's diffs. */
  storeSummary?: SummaryService['summarize']
}

export interface WithContext<Context = unknown> {
  /** For the tools' `undo` and `redo`, in place of the session's metadata. A turn that had its own needs one. */
  context?: Context
}

export interface ResumeUndoOptions<Context = unknown> extends WithContext<Context> {
  /** Leaves the call that the undo stopped at as it is, and goes on with the next. A call's id skips only that call. */
  skip?: boolean | string
}

/** The commands that have to be ended first, or else the stored undo. That has no `event` if there is nothing to do. */
type Prepared =
  { toEnd: StartedCommand[] } | { report: RevertPreview; event?: SessionEvent; agent?: ToolOwner | undefined }

const NO_COMPENSATOR: Compensator = {
  agent: () => Promise.reject(new BelayError('no-agent', 'There is no agent here. Use a runtime, which has one.')),
}

/** Undo for one session. Each method that changes something takes the session's lease as an argument. */
export class SessionUndo implements TurnUndo {
  readonly tracker: SnapshotTracker | undefined
  readonly recording: Recording | undefined
  readonly #options: SessionUndoOptions

  constructor(options: SessionUndoOptions) {
    this.tracker = options.tracker
    this.recording = options.recording
    this.#options = options
  }

  /** Throws `not-bound` if the session has no worktree. */
  readonly operations = (): UndoOperations => undoOperationsOf(this.#requireTracker())

  /** What a revert would do, or without a message and paths, an unrevert. It changes nothing. */
  async preview(store: SessionStore, options: RevertOptions): Promise<RevertPreview> {
    const record = await requireRecord(store, this.#options.sessionId)
    if (record.journal && !isLive(record.lease)) throw unfinishedUndo(record.info)
    const direction = options.messageId === undefined && options.paths === undefined ? 'redo' : 'undo'
    const stored = await messagesForUndo(new MessageReader(store, record.info.id), record, options)
    const messages = this.tracker && direction === 'undo' ? await withFindings(record, stored, this.operations) : stored
    const selection = await this.#select(direction, record, messages, options)
    const { calls, problem } = await this.#planCalls(record, messages, selection, options)
    const { report } = await planUndo(this, record, selection, calls, {
      ...options,
      willApply: false,
      ended: undefined,
    })
    if (!problem) return report
    return { ...report, notes: [...report.notes, `The calls cannot be compensated from here. ${problem.message}`] }
  }

  revert(lease: Lease, options: RevertOptions & WithContext): Promise<RevertResult> {
    return this.#carryOut(lease, 'undo', options)
  }

  unrevert(lease: Lease, options: UnrevertOptions & WithContext): Promise<RevertResult> {
    const { onConflict, expect, strict, effects, context } = options
    return this.#carryOut(lease, 'redo', { onConflict, expect, strict, effects, context })
  }

  /** Goes on with the compensations of an undo or a redo that stopped at one. */
  async resume(lease: Lease, { skip = false, context }: ResumeUndoOptions): Promise<RevertResult> {
    if (typeof skip !== 'boolean' && (typeof skip !== 'string' || !skip))
      throw new BelayError('invalid-input', 'skip must be true, false or the id of a call.')
    const { record } = lease
    const [step, ...later] = stepsLeft(record)
    if (!step && record.journal) throw unfinishedUndo(record.info)
    // Taking the session may just have finished it.
    if (!step && !record.unreported) throw new BelayError('nothing-to-resume', 'The session has no unfinished undo.')
    if (step) {
      if (typeof skip === 'string' && skip !== step.effect.callId)
        throw new BelayError(
          'preview-stale',
          `The call ${skip} is not the one that the undo has stopped at. Nothing was changed. Look at unfinishedUndo again.`,
        )
      if (needsContext(skip ? later : [step, ...later], context)) throw contextRequired(record.journal?.why ?? 'undo')
      await lease.flush((stored) => ({
        record: skip ? withStepSkipped(withNewAttempt(stored), step) : withNewAttempt(stored),
      }))
      await runCompensations(lease, { compensator: this.#compensator, context })
    }
    const { info, unreported } = lease.record
    this.#markReported(lease)
    return { ...info, report: (unreported as InterruptedUndo).report }
  }

  async trash(): Promise<TrashItem[]> {
    return this.tracker ? this.operations().listTrash() : []
  }

  async restore(lease: Lease, id: string, to: string | undefined): Promise<RestoreResult> {
    return (await this.restoreAll(lease, [{ id, to }]))[0] as RestoreResult
  }

  async restoreAll(lease: Lease, items: readonly RestoreItem[]): Promise<RestoreResult[]> {
    await this.recoverOrRefuse(lease)
    return restoreFromTrash(lease, this.#requireTracker(), items)
  }

  abandon(lease: Lease): Promise<AbandonReport> {
    return abandonJournal(lease, this.operations)
  }

  async finalize(lease: Lease): Promise<void> {
    if (lease.record.journal) throw unfinishedUndo(lease.record.info)
    // Calls that a lost link cut off get their patches first, since patches must stay in order.
    if (this.tracker?.far) await this.recoverOrRefuse(lease)
    if (lease.record.unreported) lease.edit(withoutUnreported)
    if (!needsFinalizing(lease.record)) return
    const hadPlans = lease.record.reverts !== undefined
    await writeMarks(lease, this.#summaries)
    await finalizeRevert(lease, this.#summaries)
    // It only frees disk, so the turn does not wait for it.
    if (hadPlans && this.tracker)
      this.operations()
        .dropPlans()
        .catch(() => {})
  }

  async summarize(lease: Lease, messages: readonly Message[], messageId: string): Promise<DiffSummary> {
    lease.edit((record) => ({ ...record, info: { ...record.info, summary: NO_CHANGES } }))
    return this.tracker ? netSummary(turnAround(messages, messageId), this.tracker) : { diffs: [] }
  }

  async recover(lease: Lease): Promise<void> {
    await recoverFiles(lease, this.tracker, this.#summaries.storeSummary)
    if (!lease.record.journal || lease.record.journal.failure?.code === 'effects-failed') return
    await runCompensations(lease, { compensator: this.#compensator, isRecovery: true }).catch(warnUnlessReported)
  }

  /** Throws if an undo or a crashed call is still unfinished. In a cluster, this is where crashed calls are recorded. */
  async recoverOrRefuse(lease: Lease): Promise<void> {
    if (hasCrashedCalls(lease.record)) await this.recover(lease)
    const { journal, baselines, info } = lease.record
    if (journal) throw unfinishedUndo(info)
    if (!baselines || !this.tracker) return
    const advice = 'Move it back. If the call deleted it, make an empty folder there. Then try again.'
    throw new BelayError(
      'worktree-missing',
      `A crash cut a call off, and its worktree ${this.tracker.worktree} is missing. ${advice}`,
    )
  }

  async #carryOut(
    lease: Lease,
    direction: 'undo' | 'redo',
    options: RevertOptions & WithContext,
  ): Promise<RevertResult> {
    if (repeatsUnfinished(lease.record, direction, options)) return this.resume(lease, { context: options.context })
    await this.recoverOrRefuse(lease)
    await lease.catchUp()
    return this.#planAndApply(lease, direction, options)
  }

  /** If background commands have to be ended first, it ends them and starts again, with their scripts in `ended`. */
  async #planAndApply(
    lease: Lease,
    direction: 'undo' | 'redo',
    options: RevertOptions & WithContext,
    ended?: string[],
  ): Promise<RevertResult> {
    if (this.tracker && direction === 'undo') await collectFollowUps(lease, this.operations)
    const prepared = await this.#prepare(lease, direction, options, ended)
    if ('toEnd' in prepared) {
      const survivors = await this.operations().endCommands(runsOf(prepared.toEnd))
      if (survivors.length > 0) throw stillRunning(survivors)
      // A command may write as it is ended, so even its patches have to be collected again.
      const scripts = prepared.toEnd.map(({ command }) => command)
      return this.#planAndApply(lease, direction, options, scripts).catch((error: unknown) => {
        throw namingEnded(error, scripts)
      })
    }
    const { report, event, agent } = prepared
    if (!event) return { ...lease.record.info, report }
    await carryOutJournal(lease, { operations: this.operations, isRecovery: false })
    // The files have changed, so this must not reject. The marks stay in the record, and the next read writes them.
    await writeMarks(lease, this.#summaries).catch((error: unknown) => warn('Marking what is undone', error))

    lease.log(event)
    guarded('An event publisher', () => this.#options.publish?.(event))
    await runCompensations(lease, { compensator: this.#compensator, agent, context: options.context })
    this.#markReported(lease)
    return { ...lease.record.info, report }
  }

  /**
   * Plans, refuses a plan that may not be carried out, and stores the journal. It is a method of its own so that the
   * messages and the plan, which may be large, are let go of before the journal is carried out.
   */
  async #prepare(
    lease: Lease,
    direction: 'undo' | 'redo',
    options: RevertOptions & WithContext,
    ended: string[] | undefined,
  ): Promise<Prepared> {
    const { record } = lease
    const messages = await messagesForUndo(new MessageReader(lease.store, lease.sessionId), record, options)
    const selection = await this.#select(direction, record, messages, options)
    if (options.only === 'files' && ranUnrecorded(this.tracker, selection.messages)) {
      throw new BelayError('not-bound', `${UNRECORDED.message} Create sessions with a worktree to undo files.`)
    }
    const { calls, agent, problem } = await this.#planCalls(record, messages, selection, options)
    if (problem) throw cannotCompensate(calls.steps, problem)
    if (needsContext(calls.steps, options.context)) throw contextRequired(direction)
    const request = { ...options, willApply: true, ended }
    const { report, journal, toEnd } = await planUndo(this, record, selection, calls, request)
    // A running command may be rewriting its files all the time, so the token's files are checked once it has ended.
    assertAllowed(report, options, toEnd.length === 0)
    if (toEnd.length > 0) return { toEnd }
    const messageId = (journal.revert ?? record.info.revert)?.messageId
    if (messageId === undefined) return { report }

    const undone = await this.#diffOfUndone(journal.revert ? revertsAfter(record.reverts ?? [], journal) : [])
    const asked = { messageId: options.messageId, only: options.only, paths: options.paths }
    const stored = { ...journal, summary: totalOf(undone), unreported: { request: asked, report } }
    await lease.flush((record) => ({ record: { ...record, journal: stored } }))
    return { report, agent, event: { type: 'session.diff', messageId, ...diffEventFields(undone), revert: true } }
  }

  async #select(
    direction: 'undo' | 'redo',
    record: SessionRecord,
    messages: Message[],
    options: RevertOptions,
  ): Promise<Selection> {
    if (![undefined, true, false].includes(options.effects))
      throw new BelayError('invalid-input', 'effects must be true or false.')
    if (direction === 'redo') return selectRedo(record, messages)
    return selectUndo(record, await withOnlyCopies(messages, this.operations), options, this.tracker?.worktree ?? '/')
  }

  /** The agent is looked up only if a tool of it may have to run. `problem` says why there is none. */
  async #planCalls(
    record: SessionRecord,
    all: readonly Message[],
    selection: Selection,
    options: RevertOptions,
  ): Promise<{ calls: EffectsPlan; agent?: ToolOwner; problem?: BelayError }> {
    const request = { record, all, selection, options }
    const calls = planEffects({ ...request, agent: undefined })
    if (calls.steps.length === 0 || this.#compensator.handOver) return { calls }
    try {
      const agent = await agentOf(this.#compensator)
      return { calls: planEffects({ ...request, agent }), agent }
    } catch (error) {
      return { calls, problem: toBelayError(error, 'no-agent') }
    }
  }

  /** What the pending revert has really taken out of the worktree, as the agent's changes. */
  async #diffOfUndone(reverts: readonly PathChange[][]): Promise<DiffSummary> {
    const patches = reverts.toReversed().map((changes) => changes.filter(({ path }) => !isAbsolute(path)).map(reversed))
    return patches.length > 0 ? diffsWithin(patches, this.#requireTracker(), SUMMARY_LIMITS) : { diffs: [] }
  }

  /** The report stays on record until a worker has run its compensations. */
  #markReported(lease: Lease): void {
    const { journal, unreported } = lease.record
    const isWaitedFor = this.#compensator.handOver && unreported?.report.effects.some(({ callId }) => callId)
    if (!journal && !isWaitedFor) lease.edit(withoutUnreported)
  }

  get #summaries(): Summaries {
    return { tracker: this.tracker, storeSummary: this.#options.storeSummary }
  }

  #requireTracker(): SnapshotTracker {
    return requireTracker(this.tracker, this.#options.sessionId)
  }

  get #compensator(): Compensator {
    return this.#options.compensator ?? NO_COMPENSATOR
  }
}
