import { resolve, sep } from 'node:path'
import { type Call, type Outcome, skipped, type Wrapper } from '../executor/index.ts'
import { type Baseline, type Changes, isEmpty, newId, type PatchPart, snapshotFailed } from '../messages/index.ts'
import { atMost, detached, ScopeKey, untilStopped } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { Turn } from './turn.ts'

/** In a small worktree these are over at once. In a large one they go on while the model streams. */
const FIRST_TREE_WAIT_MS = 500
const CLOSING_PASS_WAIT_MS = 100

/** Set on a call that is being recorded, whose patch will hold its sub-agents' changes too. */
const RECORDED = new ScopeKey<true>()

/** A call that may change files. */
interface Member {
  partId: string
  /** Where its patch goes: on the outermost run's call. */
  messageId: string
  calls: string[]
  /** Absolute. Absent where it may change anything. */
  paths: string[] | undefined
  baseline: Promise<Baseline>
  state: 'open' | 'never-ran' | 'ended' | 'abandoned'
}

/** Writes down what each call of a run and of its sub-agents changes, whatever becomes of the call. */
export class PatchRecorder {
  readonly tracker: SnapshotTracker
  /** For the parts that begin and end a step. */
  lastKnown: { snapshot?: string } = {}
  readonly #turn: Turn
  readonly #firstTree: Promise<unknown>
  /** Calls that ran at the same time and may have touched the same files, so that their changes cannot be told apart. */
  #groups: Member[][] = []
  #passes: Promise<unknown> = Promise.resolve()
  #closed = false

  constructor(tracker: SnapshotTracker, turn: Turn) {
    this.tracker = tracker
    this.#turn = turn
    const earlier = turn.messages.length
    this.#firstTree = this.#learnTree().then(() => this.#markSteps(earlier))
  }

  wrapperFor(turn: Turn): Wrapper {
    return async (call, next) => {
      if (call.readOnly || call.tool.delegates || RECORDED.get(call.scope)) return next()
      RECORDED.set(call.scope, true)
      const member = this.#join(call, turn)
      let outcome: Outcome | undefined
      try {
        // A snapshot that fails does not hold up the work. It is reported with the patch.
        await untilStopped(call.scope, member.baseline).catch(() => {})
        outcome = call.scope.stopped ? skipped(call.scope) : await next()
        return outcome
      } finally {
        member.state =
          outcome?.status === 'skipped' ? 'never-ran' : outcome?.status === 'abandoned' ? 'abandoned' : 'ended'
        await atMost(CLOSING_PASS_WAIT_MS, this.#leave(member))
      }
    }
  }

  /** Resolves when every patch is written. */
  async settled(): Promise<void> {
    await this.#passes
    if (!this.#turn.scope.stopped) await atMost(FIRST_TREE_WAIT_MS, this.#firstTree)
  }

  /** Nothing may follow the run's `finish`. */
  close(): void {
    this.#closed = true
  }

  #join(call: Call, turn: Turn): Member {
    const paths = call.writes?.map((path) => resolve(turn.worktree, path))
    const joined = this.#groups.filter((group) => group.some((other) => overlap(other.paths, paths)))
    const others = joined.flat()
    const outer = outermostCall(call, turn)
    const place = {
      messageId: outer?.messageId ?? this.#turn.messages.at(-1)?.id ?? '',
      calls: outer ? [outer.partId] : [],
    }
    const shared = paths ? undefined : others.find((other) => !other.paths)?.baseline
    const member: Member = {
      partId: call.partId,
      ...place,
      paths,
      baseline: shared ?? this.#baseline(paths),
      state: 'open',
    }
    this.#groups = [...this.#groups.filter((group) => !joined.includes(group)), [...others, member]]

    const { lease } = this.#turn.recorder ?? {}
    const remember = (baseline: Baseline): void => {
      if (member.state !== 'open') return
      lease?.edit((record) => ({
        ...record,
        baselines: { ...record.baselines, [call.partId]: { baseline, ...place } },
      }))
    }
    member.baseline.then(remember, () => {})
    return member
  }

  /** After the passes that close earlier calls, which must not see this call's changes. */
  async #baseline(paths: string[] | undefined): Promise<Baseline> {
    await Promise.all([this.#passes, this.lastKnown.snapshot ?? atMost(FIRST_TREE_WAIT_MS, this.#firstTree)])
    return detached(() => this.tracker.baseline(paths))
  }

  async #leave(member: Member): Promise<void> {
    const group = this.#groups.find((group) => group.includes(member))
    if (!group || group.some(({ state }) => state === 'open')) return
    this.#groups = this.#groups.filter((other) => other !== group)
    const pass = detached(() => this.#takePatch(group))
    this.#passes = Promise.all([this.#passes, pass])
    await pass
  }

  async #takePatch(group: Member[]): Promise<void> {
    const ran = group.filter(({ state }) => state !== 'never-ran')
    const changes = ran[0] && (await this.#changesOf(ran))
    if (this.#closed) return
    if (ran[0] && changes) this.#write(ran[0].messageId, ran, changes)
    this.#turn.recorder?.lease.edit(({ baselines = {}, ...record }) => {
      const left = Object.entries(baselines).filter(([id]) => !group.some(({ partId }) => partId === id))
      return left.length > 0 ? { ...record, baselines: Object.fromEntries(left) } : record
    })
    if (changes && changes.changes.length > 0 && this.lastKnown.snapshot) await this.#learnTree()
  }

  async #changesOf(members: Member[]): Promise<Changes> {
    try {
      return await this.tracker.changesSince(await Promise.all(new Set(members.map(({ baseline }) => baseline))))
    } catch (error) {
      return snapshotFailed(error)
    }
  }

  #write(messageId: string, members: Member[], changes: Changes): void {
    const incomplete = members.some(({ state }) => state === 'abandoned')
    if (isEmpty(changes) && !incomplete) return
    const calls = [...new Set(members.flatMap(({ calls }) => calls))]
    const part: PatchPart = { id: newId('prt'), type: 'patch', calls, ...changes, ...(incomplete && { incomplete }) }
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

function outermostCall(call: Call | undefined, turn: Turn): Call | undefined {
  return turn.parent ? outermostCall(turn.call, turn.parent) : call
}

function overlap(a: string[] | undefined, b: string[] | undefined): boolean {
  const holds = (outer: string, inner: string): boolean => `${inner}${sep}`.startsWith(`${outer}${sep}`)
  return !a || !b || a.some((one) => b.some((other) => holds(one, other) || holds(other, one)))
}
