import {
  carryOutJournal,
  type EventPublisher,
  type RevertRuntime,
  recover,
  type SummaryService,
} from '../agent/index.ts'
import {
  appliedPatches,
  BelayError,
  boundaryOf,
  callsIn,
  checkOneOf,
  type FileDiff,
  type Message,
  mayHaveRun,
  NO_CHANGES,
  type OnConflict,
  type PatchPart,
  type RevertMark,
  type RevertPreview,
  type SessionInfo,
  splitAt,
  summaryOf,
  type Uncovered,
} from '../messages/index.ts'
import { Lease, leaseOf, requireRecord, type SessionRecord, type SessionStore, storeUnder } from '../record/index.ts'
import { guarded, warn } from '../scope/index.ts'
import type { SnapshotTracker, UndoPlan } from '../snapshot/index.ts'
import { cleanupOf } from './revert-cleanup.ts'
import type { SessionRunnerManager } from './runners.ts'

/** Someone else has changed the same lines since. Nothing was changed. */
export class RevertConflictError extends BelayError {
  override name = 'RevertConflictError'
  readonly files: string[]

  constructor(files: string[]) {
    const named = files.slice(0, 10).join(', ') + (files.length > 10 ? ` and ${files.length - 10} more` : '')
    super(
      'revert-conflict',
      `Nothing was changed, as later changes are in the way in ${named}. Skip or overwrite those files.`,
    )
    this.files = files
  }
}

export interface SessionRevertRuntimeOptions {
  runners: Pick<SessionRunnerManager, 'runExclusive' | 'assertNotBusy'>
  /** A session that has no tracker has only its conversation to revert. */
  snapshots: { tracker(sessionId: string): SnapshotTracker | undefined }
  summaries: SummaryService
  eventPublisher?: EventPublisher
}

interface Target {
  sessionId: string
  onConflict?: OnConflict
}

const NOTHING: UndoPlan = { changes: [], restored: [], merged: [], conflicts: [] }

const UNRECORDED: Uncovered = {
  reason: 'outside-worktree',
  message: 'The session has no worktree, so whatever its tools did to files was not recorded.',
}

/** Takes back what the agent did from some point on, and takes that back in turn. */
export class SessionRevertRuntime implements RevertRuntime {
  readonly #options: SessionRevertRuntimeOptions

  constructor(options: SessionRevertRuntimeOptions) {
    this.#options = options
  }

  revert(input: Target & RevertMark, store: SessionStore): Promise<SessionInfo> {
    return this.#exclusive(input.sessionId, store, async (lease) => {
      const { mark, patches, undone: messages } = await aim(input, store)
      if (mark.only === 'files' && this.#isUnrecorded(input.sessionId, messages)) {
        throw new BelayError('not-bound', `${UNRECORDED.message} Create sessions with a worktree to undo files.`)
      }
      const plan = await this.#plan(lease.record, patches, input.onConflict)
      const skipped = input.onConflict === 'skip' ? plan.conflicts : []
      const undone = patches.map(({ changes }) => changes.filter(({ path }) => !skipped.includes(path)))
      const files = undone.length > 0 ? await this.#tracker(input.sessionId).diffChanges(undone) : []
      const revert = { ...mark, ...(skipped.length > 0 && { skipped }) }
      await this.#carryOut(lease, plan, input.onConflict, { revert, summary: summaryOf(files) })
      return this.#announce(lease, mark.messageId, files)
    })
  }

  unrevert({ sessionId, onConflict }: Target, store: SessionStore): Promise<SessionInfo> {
    return this.#exclusive(sessionId, store, async (lease) => {
      const { info } = lease.record
      if (!info.revert) return info
      await this.#carryOut(lease, await this.#plan(lease.record, [], onConflict), onConflict, { summary: NO_CHANGES })
      return this.#announce(lease, info.revert.messageId, [])
    })
  }

  /** What a revert would do, or without a message, an unrevert. It changes nothing. */
  async preview(input: { sessionId: string } & Partial<RevertMark>, store: SessionStore): Promise<RevertPreview> {
    const { sessionId, messageId } = input
    const record = await requireRecord(store, sessionId)
    const { patches = [], undone = [] } = messageId === undefined ? {} : await aim({ ...input, messageId }, store)
    const { restored, merged, conflicts } = await this.#plan(record, patches, undefined)
    const unrecorded = this.#isUnrecorded(sessionId, undone)
    return { restored, merged, conflicts, uncovered: unrecorded ? [{ ...UNRECORDED }] : patches.flatMap(uncoveredBy) }
  }

  async cleanup({ sessionId }: { sessionId: string }, store: SessionStore): Promise<void> {
    if (!(leaseOf(store)?.record ?? (await requireRecord(store, sessionId))).info.revert) return
    // Not through the runner, as it is the next turn that calls this.
    await this.#withLease(sessionId, store, async (lease) => {
      const { revert } = lease.record.info
      if (!revert) return
      const change = cleanupOf(await store.messages(sessionId), revert)
      lease.resetLog()
      await lease.flush(({ reverts: _, info: { revert: __, ...info }, ...record }) => ({
        ...change,
        record: { ...record, info: { ...info, summary: NO_CHANGES } },
      }))
      // A turn that lost calls or gained patches no longer comes to what its summary says.
      const changed = revert.only === 'files' || !(revert.partId || revert.only) ? undefined : change.messages?.[0]
      const snapshot = this.#options.snapshots.tracker(sessionId)
      if (!changed) return
      await this.#options.summaries
        .summarize({ sessionId, messageId: changed.id, store: storeUnder(lease), snapshot })
        .catch((error: unknown) => warn('Summarising a turn', error))
      lease.resetLog()
    })
  }

  assertNotBusy(sessionId: string): Promise<void> {
    return this.#options.runners.assertNotBusy(sessionId)
  }

  /** Takes back the pending revert and then the patches, newest first, as one plan. */
  async #plan(
    { info, reverts = [] }: SessionRecord,
    patches: PatchPart[],
    onConflict: OnConflict | undefined,
  ): Promise<UndoPlan> {
    if (onConflict !== undefined) checkOneOf('onConflict', onConflict, ['skip', 'overwrite'])
    const steps = [...patches, ...reverts.map((changes) => ({ changes }))].filter(({ changes }) => changes.length > 0)
    return steps.length > 0 ? this.#tracker(info.id).planUndo(steps.reverse(), onConflict) : NOTHING
  }

  async #carryOut(
    lease: Lease,
    plan: UndoPlan,
    onConflict: OnConflict | undefined,
    then: Omit<NonNullable<SessionRecord['journal']>, 'changes' | 'overwritten'>,
  ): Promise<void> {
    if (plan.conflicts.length > 0 && !onConflict) throw new RevertConflictError(plan.conflicts)
    const overwritten = onConflict === 'overwrite' ? plan.conflicts : []
    await lease.flush((record) => ({ record: { ...record, journal: { changes: plan.changes, overwritten, ...then } } }))
    await carryOutJournal(lease, this.#options.snapshots.tracker(lease.sessionId))
  }

  #announce(lease: Lease, messageId: string, files: FileDiff[]): SessionInfo {
    const event = { type: 'session.diff', messageId, files, revert: true } as const
    lease.log(event)
    guarded('An event publisher', () => this.#options.eventPublisher?.publish({ sessionId: lease.sessionId, event }))
    return lease.record.info
  }

  /** Whether tools ran in these messages with nothing to record what they did to files. */
  #isUnrecorded(sessionId: string, messages: readonly Message[]): boolean {
    return callsIn(messages).some(mayHaveRun) && !this.#options.snapshots.tracker(sessionId)
  }

  #tracker(sessionId: string): SnapshotTracker {
    const tracker = this.#options.snapshots.tracker(sessionId)
    if (tracker) return tracker
    throw new BelayError('not-bound', `The session ${sessionId} has changed files, but no worktree is bound to it.`)
  }

  #exclusive<T>(sessionId: string, store: SessionStore, work: (lease: Lease) => Promise<T>): Promise<T> {
    const leased = (): Promise<T> =>
      this.#withLease(sessionId, store, async (lease) => {
        await recover(lease, this.#options.snapshots.tracker(sessionId))
        return work(lease)
      })
    return leaseOf(store) ? leased() : this.#options.runners.runExclusive(sessionId, leased)
  }

  async #withLease<T>(sessionId: string, store: SessionStore, work: (lease: Lease) => Promise<T>): Promise<T> {
    const held = leaseOf(store)
    if (held) return work(held)
    const lease = await Lease.acquire(store, sessionId)
    try {
      return await work(lease)
    } finally {
      await lease.release()
    }
  }
}

async function aim(
  input: { sessionId: string } & RevertMark,
  store: SessionStore,
): Promise<{ mark: RevertMark; patches: PatchPart[]; undone: Message[] }> {
  if (typeof input.messageId !== 'string') {
    throw new BelayError('invalid-input', 'Say where to revert to, as in revert({ messageId: run.messageId }).')
  }
  const only = input.only === undefined ? undefined : checkOneOf('only', input.only, ['files', 'conversation'])
  const messages = await store.messages(input.sessionId)
  const mark = { ...boundaryOf(messages, input), ...(only && { only }) }
  const undone = only === 'conversation' ? [] : splitAt(messages, mark).undone
  return { mark, patches: appliedPatches(undone), undone }
}

function uncoveredBy({ uncovered, incomplete }: PatchPart): Uncovered[] {
  const message = 'A call ignored its stop. What it changed after it was abandoned is not recorded.'
  return incomplete ? [...uncovered, { reason: 'abandoned', message }] : uncovered
}
