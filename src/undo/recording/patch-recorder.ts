import { resolve, sep } from 'node:path'
import { type Call, DISCLOSURE, type Outcome, skipped, toJson, type Wrapper } from '../../executor/index.ts'
import type { CallChanges, Emit, Message } from '../../messages/index.ts'
import { type Baseline, isEmpty, newId, type PatchPart, snapshotFailed } from '../../messages/index.ts'
import type { Lease } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'
import { atMost, detached, ScopeKey, untilStopped } from '../../scope/index.ts'
import type { CallDescription, SnapshotTracker, UndoOperations } from '../../snapshot/index.ts'
import { undoOperationsOf } from '../operations.ts'
import { withDisclosed } from './disclosed.ts'

/** How long a run waits for a pass over the worktree. A longer pass goes on while the model streams. */
const FIRST_TREE_WAIT_MS = 500
const CLOSING_PASS_WAIT_MS = 100

/** Set on a call that is being recorded, whose patch will hold its sub-agents' changes too. */
const RECORDED = new ScopeKey<true>()

/** The outermost turn, whose messages get the patches. */
export interface RecordedTurn {
  readonly runId: string
  readonly messages: readonly Message[]
  readonly emit: Emit
}

/** A call that may change files. */
interface RecordedCall {
  partId: string
  /** The message and the call of the outermost run that its patch belongs to. */
  messageId: string
  calls: string[]
  /** The absolute paths that it declared. Without them, it may change anything. */
  paths: string[] | undefined
  /** The strings in its arguments. */
  text: string
  /** The command that it leaves running. */
  background: string | undefined
  /** The paths whose content it has found to be in the conversation. */
  disclosed: Set<string>
  baseline: Promise<Baseline>
  state: 'open' | 'never-ran' | 'ended' | 'abandoned'
}

/** Records what each call of a run and of its sub-agents changes, whatever becomes of the call. */
export class PatchRecorder {
  readonly tracker: SnapshotTracker
  /** The last known tree of the worktree, for the parts that begin and end a step. */
  lastKnown: { snapshot?: string } = {}
  readonly #operations: UndoOperations
  readonly #turn: RecordedTurn
  readonly #scope: Scope
  readonly #lease: Lease | undefined
  readonly #firstTree: Promise<unknown>
  /** Calls that ran at the same time and may have touched the same files, so that their changes cannot be told apart. */
  #groups: RecordedCall[][] = []
  #passes: Promise<unknown> = Promise.resolve()
  #closed = false

  constructor(tracker: SnapshotTracker, turn: RecordedTurn, scope: Scope, lease: Lease | undefined) {
    this.tracker = tracker
    this.#operations = undoOperationsOf(tracker)
    this.#turn = turn
    this.#scope = scope
    this.#lease = lease
    const earlier = turn.messages.length
    this.#firstTree = this.#learnTree().then(() => this.#markSteps(earlier))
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
        await untilStopped(call.scope, own.baseline).catch(() => {})
        outcome = call.scope.stopped ? skipped(call.scope) : await next()
        return outcome
      } finally {
        own.state =
          outcome?.status === 'skipped' ? 'never-ran' : outcome?.status === 'abandoned' ? 'abandoned' : 'ended'
        await atMost(CLOSING_PASS_WAIT_MS, this.#leave(own))
      }
    }
  }

  /** Resolves when every patch is written. */
  async settled(): Promise<void> {
    await this.#passes
    if (!this.#scope.stopped) await atMost(FIRST_TREE_WAIT_MS, this.#firstTree)
  }

  /** Drops the patches that are still to come, since no event may follow the run's `finish`. */
  close(): void {
    this.#closed = true
  }

  #join(call: Call, worktree: string, outer: Call | undefined): RecordedCall {
    const paths = call.writes?.map((path) => resolve(worktree, path))
    const joined = this.#groups.filter((group) => group.some((other) => overlap(other.paths, paths)))
    const others = joined.flat()
    const place = {
      messageId: outer?.messageId ?? this.#turn.messages.at(-1)?.id ?? '',
      calls: outer ? [outer.partId] : [],
    }
    const text = paths ? '' : stringsIn(call.args).join('\n')
    const shared = paths ? undefined : others.find((other) => !other.paths)?.baseline
    const own: RecordedCall = {
      partId: call.partId,
      ...place,
      paths,
      text,
      background: call.tool.leavesRunning?.(call.args),
      baseline: shared ?? this.#baseline({ paths, text }),
      disclosed: new Set(),
      state: 'open',
    }
    this.#groups = [...this.#groups.filter((group) => !joined.includes(group)), [...others, own]]

    // The baseline is stored, so that the call's changes can be found after a crash.
    const remember = (baseline: Baseline): void => {
      if (own.state !== 'open') return
      this.#lease?.edit((record) => ({
        ...record,
        baselines: { ...record.baselines, [call.partId]: { baseline, ...place } },
      }))
    }
    own.baseline.then(remember, () => {})
    return own
  }

  /** Waits for the closing passes of earlier calls first, since those must not see this call's changes. */
  async #baseline(call: CallDescription): Promise<Baseline> {
    await Promise.all([this.#passes, this.lastKnown.snapshot ?? atMost(FIRST_TREE_WAIT_MS, this.#firstTree)])
    return detached(() => this.#operations.beginCall(call))
  }

  async #leave(own: RecordedCall): Promise<void> {
    const group = this.#groups.find((group) => group.includes(own))
    if (!group || group.some(({ state }) => state === 'open')) return
    this.#groups = this.#groups.filter((other) => other !== group)
    const pass = detached(() => this.#takePatch(group))
    this.#passes = Promise.all([this.#passes, pass])
    await pass
  }

  async #takePatch(group: RecordedCall[]): Promise<void> {
    const ran = group.filter(({ state }) => state !== 'never-ran')
    for (const { baseline } of group) {
      // A stop must not wait for the baseline of a call that it kept from running.
      if (!ran.some((call) => call.baseline === baseline))
        baseline.then((taken) => this.#operations.dropCalls([taken])).catch(() => {})
    }
    const changes = ran[0] && (await this.#changesOf(ran))
    if (this.#closed) return
    if (ran[0] && changes) this.#write(ran[0].messageId, ran, changes)
    this.#lease?.edit(({ baselines = {}, ...record }) => {
      const left = Object.entries(baselines).filter(([id]) => !group.some(({ partId }) => partId === id))
      return left.length > 0 ? { ...record, baselines: Object.fromEntries(left) } : record
    })
    if (changes && changes.changes.length > 0 && this.lastKnown.snapshot) await this.#learnTree()
  }

  async #changesOf(recorded: RecordedCall[]): Promise<CallChanges> {
    const taken = await Promise.allSettled(new Set(recorded.map(({ baseline }) => baseline)))
    const baselines = taken.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []))
    const failures = taken.flatMap((result) =>
      result.status === 'rejected' ? snapshotFailed(result.reason).uncovered : [],
    )
    const how = recorded.every(({ paths }) => paths) ? 'declared' : 'compared-basic'
    try {
      if (baselines.length === 0) return { changes: [], uncovered: failures }
      const found = await this.#operations.endCalls(baselines, recorded.map(({ text }) => text).join('\n'))
      return { how, ...found, uncovered: [...found.uncovered, ...failures] }
    } catch (error) {
      return snapshotFailed(error)
    }
  }

  #write(messageId: string, recorded: RecordedCall[], changes: CallChanges): void {
    const incomplete = recorded.some(({ state }) => state === 'abandoned')
    if (isEmpty(changes) && !incomplete) return
    const calls = [...new Set(recorded.flatMap(({ calls }) => calls))]
    const background = recorded.flatMap(({ background: command }) =>
      command ? { runId: this.#turn.runId, command } : [],
    )
    const part: PatchPart = {
      id: newId('prt'),
      type: 'patch',
      calls,
      ...withDisclosed(
        changes,
        recorded.map(({ disclosed }) => disclosed),
      ),
      ...(incomplete && { incomplete }),
      ...(background.length > 0 && { background }),
    }
    this.#turn.emit({ type: 'part', messageId, part })
    const failure = changes.uncovered.find(({ reason }) => reason === 'snapshot-failed' || reason === 'too-many-files')
    if (failure) this.#turn.emit({ type: 'snapshot-failed', message: failure.message })
  }

  /** The tree is only for information. If it cannot be had, the first call that needs it says why. */
  async #learnTree(): Promise<void> {
    const snapshot = await detached(async () => this.tracker.lastTree()).catch(() => undefined)
    if (snapshot) this.lastKnown = { snapshot }
  }

  /** Gives the first tree to the steps that began before it was known. */
  #markSteps(from: number): void {
    if (this.#closed || !this.lastKnown.snapshot) return
    for (const { id: messageId, parts } of this.#turn.messages.slice(from)) {
      for (const part of parts) {
        const unmarked = (part.type === 'step-start' || part.type === 'step-finish') && !part.snapshot
        if (unmarked) this.#turn.emit({ type: 'part', messageId, part: { ...part, ...this.lastKnown } })
      }
    }
  }
}

function overlap(a: string[] | undefined, b: string[] | undefined): boolean {
  const holds = (outer: string, inner: string): boolean => `${inner}${sep}`.startsWith(`${outer}${sep}`)
  return !a || !b || a.some((one) => b.some((other) => holds(one, other) || holds(other, one)))
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return value && typeof value === 'object' ? Object.values(toJson(value) ?? {}).flatMap(stringsIn) : []
}
