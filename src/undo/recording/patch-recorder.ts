import { type Call, DISCLOSURE, failed, type Outcome, skipped, WRITE_LOG, type Wrapper } from '../../executor/index.ts'
import type { Baseline, CallChanges } from '../../messages/index.ts'
import { isLinkDown, snapshotFailed } from '../../messages/index.ts'
import { usesDaemon } from '../../process/index.ts'
import type { Lease } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import { atMost, detached, ScopeKey, untilStopped } from '../../scope/index.ts'
import type { SnapshotTracker, UndoOperations } from '../../snapshot/index.ts'
import { undoOperationsOf } from '../operations.ts'
import { FarTurn } from './far-turn.ts'
import { type Recording, recordingOf } from './mode.ts'
import {
  baselinesOf,
  needsOf,
  overlap,
  patchPartsOf,
  type RecordedCall,
  recordedCall,
  textOf,
} from './recorded-call.ts'
import { type RecordedTurn, StepTrees } from './step-trees.ts'
import { TurnLog } from './turn-log.ts'

/** How long a call waits for its patch. One that takes longer is made while the model streams. */
const PATCH_WAIT_MS = 100

/** Set on a call that is being recorded, whose patch will hold its sub-agents' changes too. */
const RECORDED = new ScopeKey<true>()

/** Records what each call of a run and of its sub-agents changes, whatever becomes of the call. */
export class PatchRecorder {
  readonly #operations: UndoOperations
  readonly #turn: RecordedTurn
  readonly #scope: Scope
  readonly #lease: Lease | undefined
  readonly #trees: StepTrees
  readonly #log: TurnLog
  readonly #far: FarTurn | undefined
  /** Calls that ran at the same time and may have touched the same files, so that their changes cannot be told apart. */
  #groups: RecordedCall[][] = []
  #patches: Promise<unknown> = Promise.resolve()
  #hasLostCall = false
  #isSettled = false
  #closed = false

  constructor(tracker: SnapshotTracker, turn: RecordedTurn, scope: Scope, lease: Lease | undefined, given?: Recording) {
    const operations = undoOperationsOf(tracker)
    // A file system without `runUndo` has no write log. Each report says what it lacks, so no warning is needed.
    const recording = tracker.undo ? recordingOf(given) : 'compare'
    const isSmall = detached(async () => operations.isSmall()).catch(() => true)
    this.#operations = operations
    this.#turn = turn
    this.#scope = scope
    this.#lease = lease
    this.#trees = new StepTrees(tracker, turn, isSmall)
    this.#log = new TurnLog({ operations, turn, trees: this.#trees, lease, tracker, recording })
    this.#far = tracker.far && new FarTurn(tracker.far, turn, scope, lease)
  }

  /** The last known tree of the worktree, for the parts that begin and end a step. */
  get lastKnown(): { snapshot?: string } {
    return this.#trees.lastKnown
  }

  /** Whether a forced stop has had no answer from a far side, so that a patch is not to be expected either. */
  get isUnanswered(): boolean {
    return this.#hasLostCall
  }

  /** The pipeline stage for one run. `outermostCall` gives the top-level call that one of its calls is part of. */
  stage(worktree: string, outermostCall: (call: Call) => Call | undefined): Wrapper {
    return async (call, next) => {
      if (call.readOnly || call.tool.delegates || RECORDED.get(call.scope)) return next()
      RECORDED.set(call.scope, true)
      const own = this.#join(call, worktree, outermostCall(call))
      DISCLOSURE.set(call.scope, { messages: this.#turn.messages, paths: own.disclosed })
      let outcome: Outcome | undefined
      try {
        // A snapshot that fails does not hold up the work. It is reported with the patch.
        const failure = await untilStopped(call.scope, this.#ready(own)).catch((error: unknown) => error)
        // A link that is down may be back a moment later, and the call would then run unrecorded.
        if (own.throughWorkspace && isLinkDown(failure)) {
          own.state = 'never-ran'
          return failed(`${failure.message} The call did not run.`)
        }
        outcome = call.scope.stopped ? skipped(call.scope) : await next()
        return outcome
      } finally {
        if (own.state === 'open') own.state = this.#stateAfter(own, outcome)
        await atMost(PATCH_WAIT_MS, this.#leave(own))
      }
    }
  }

  /** Resolves when every patch of the turn is written. */
  async settled(): Promise<void> {
    await this.#patches
    const isStopped = this.#scope.stopped !== undefined
    if (!isStopped) await this.#far?.catchUp()
    await this.#recordBackground()
    this.#isSettled = true
    await Promise.all([this.#log.finish(isStopped, this.#far?.isBehind), isStopped || this.#trees.waitIfSmall()])
  }

  /** Drops the patches that are still to come, since no event may follow the run's `finish`. */
  close(): void {
    this.#closed = true
    this.#trees.close()
    this.#log.close()
    this.#far?.close(this.#isSettled)
  }

  #join(call: Call, worktree: string, outer: Call | undefined): RecordedCall {
    const place = {
      messageId: outer?.messageId ?? this.#turn.messages.at(-1)?.id ?? '',
      calls: outer ? [outer.partId] : [],
    }
    const own = recordedCall(call, worktree, place)
    const joined = this.#groups.filter((group) => group.some((other) => overlap(other, own)))
    const others = joined.flat()
    this.#groups = [...this.#groups.filter((group) => !joined.includes(group)), [...others, own]]
    own.baseline = this.#prepare(call, own, others)

    // The baseline is stored, so that the call's changes can be found after a crash.
    const remember = (baseline: Baseline | undefined): void => {
      if (own.state !== 'open' || baseline === undefined) return
      this.#lease?.edit((record) => ({
        ...record,
        baselines: { ...record.baselines, [call.partId]: { baseline, ...place } },
      }))
    }
    own.baseline.then(remember, () => {})
    return own
  }

  /** Puts the call's command under the log, or takes a baseline, or both. */
  async #prepare(call: Call, own: RecordedCall, others: RecordedCall[]): Promise<Baseline | undefined> {
    if (this.#far) await this.#far.reach()
    // The patches of earlier calls must not see this call's changes.
    if (others.length === 0)
      this.#patches = this.#patches.then(() => this.#far?.catchUp()).then(() => this.#recordBackground())
    await this.#patches
    this.#far?.assertCaughtUp()
    await this.#trees.waitIfSmall()
    const { paths, text, messageId, calls } = own
    const needs = paths ? undefined : await needsOf(call)
    const log = needs && (await this.#log.admit(needs, { messageId, calls }, others.length === 0))
    if (log) {
      WRITE_LOG.set(call.scope, log)
      own.isLogged = true
      this.#log.hasBackground ||= own.background !== undefined
      if (!usesDaemon(needs.programs)) return undefined
    }
    for (const other of paths ? [] : others) {
      const shared = !other.paths && (await other.baseline)
      if (shared) return shared
    }
    return detached(() => this.#operations.beginCall({ paths, text }))
  }

  /** Resolves when the call may run. */
  async #ready(own: RecordedCall): Promise<void> {
    await own.baseline
    const group = this.#far && this.#groups.find((group) => group.includes(own))
    if (!group) return
    const calls = group.filter(({ state }) => state !== 'never-ran')
    const { baselines } = await baselinesOf(calls)
    const reading = this.#log.readingOf(textOf(calls), baselines, this.#readsLog(calls))
    const throughLink = calls.every(({ throughWorkspace }) => throughWorkspace)
    if (own.state === 'open') await this.#far?.beforeCall(reading, throughLink)
  }

  #stateAfter(own: RecordedCall, outcome: Outcome | undefined): RecordedCall['state'] {
    if (outcome?.status === 'skipped') return 'never-ran'
    if (outcome?.status !== 'abandoned') return 'ended'
    // A far side ends a call that was given up on before it reads what that changed.
    const isFar = this.#far !== undefined && own.throughWorkspace
    this.#hasLostCall ||= isFar && this.#scope.forced
    return isFar ? 'ended' : 'abandoned'
  }

  #readsLog(calls: readonly RecordedCall[]): boolean {
    return calls.some(({ isLogged, paths }) => isLogged || (!paths && this.#log.hasBackground))
  }

  async #leave(own: RecordedCall): Promise<void> {
    const group = this.#groups.find((group) => group.includes(own))
    if (!group || group.some(({ state }) => state === 'open')) return
    this.#groups = this.#groups.filter((other) => other !== group)
    const patch = detached(() => this.#record(group))
    this.#patches = Promise.all([this.#patches, patch])
    await patch
    if (!this.#scope.stopped) await this.#trees.waitIfSmall()
  }

  async #record(group: RecordedCall[]): Promise<void> {
    const ran = group.filter(({ state }) => state !== 'never-ran')
    const { baselines, failures } = await baselinesOf(ran)
    // A stop must not wait for the baseline of a call that it kept from running.
    baselinesOf(group)
      .then((all) => all.baselines.filter((baseline) => !baselines.includes(baseline)))
      .then((unused) => (unused.length > 0 ? this.#operations.dropCalls(unused) : undefined))
      .catch(() => {})

    const isLogged = ran.some(({ isLogged }) => isLogged)
    const store = (found: CallChanges[]): void => {
      if (this.#closed) return
      // Even a command that changed nothing gets a patch, which says how it was watched.
      const [first = { ...(isLogged && { how: 'logged' }), changes: [], uncovered: [] }, ...later] = found
      if (ran[0])
        this.#write(ran[0].messageId, ran, [{ ...first, uncovered: [...first.uncovered, ...failures] }, ...later])
      this.#lease?.edit(({ baselines = {}, ...record }) => {
        const left = Object.entries(baselines).filter(([id]) => !group.some(({ partId }) => partId === id))
        return left.length > 0 ? { ...record, baselines: Object.fromEntries(left) } : record
      })
      this.#far?.forget(baselines)
    }
    const text = textOf(ran)
    const how = ran.every(({ paths }) => paths) ? 'declared' : 'compared-basic'
    try {
      if (this.#readsLog(ran)) await this.#log.read(text, baselines, store)
      else store(baselines.length > 0 ? [{ how, ...(await this.#operations.endCalls(baselines, text)) }] : [])
    } catch (error) {
      if (!this.#far?.postpone(error, () => this.#record(group))) store([snapshotFailed(error)])
    }
  }

  /** Writes a patch for what background commands have changed since the last call. */
  async #recordBackground(): Promise<void> {
    const store = (found: CallChanges[]): void =>
      this.#write(this.#turn.messages.findLast(({ role }) => role === 'assistant')?.id ?? '', [], found)
    if (!this.#log.hasBackground || this.#far?.isBehind) return
    await this.#log.read('', [], store).catch((error: unknown) => {
      if (!this.#far?.postpone(error, () => this.#recordBackground())) store([snapshotFailed(error)])
    })
  }

  #write(messageId: string, recorded: RecordedCall[], found: CallChanges[]): void {
    if (this.#closed) return
    for (const part of patchPartsOf(recorded, found, this.#turn.runId))
      this.#turn.emit({ type: 'part', messageId, part })
    const failure = found
      .flatMap(({ uncovered }) => uncovered)
      .find(({ reason }) => reason === 'snapshot-failed' || reason === 'too-many-files')
    // Whoever took the session over has recorded the call, and then deleted the log that this process failed to read.
    if (failure && !this.#lease?.isOverdue) this.#turn.emit({ type: 'snapshot-failed', message: failure.message })
    if (found.some(({ changes }) => changes.length > 0)) this.#trees.learn()
  }
}
