import { setImmediate as nextTurn } from 'node:timers/promises'
import { type CallStatus, type CallSummary, messageOf, type ToolPart } from '../messages/index.ts'
import { GAVE_UP, Scope, untilStopped } from '../scope/index.ts'
import { type Call, prepare, type Wrapper } from './call.ts'
import { type InvokeOptions, invoke } from './invoke.ts'
import { forceAfterIrreversible, markIrreversible } from './irreversible.ts'
import { failed, type Outcome, skipped, waiting } from './outcome.ts'
import type { Tool } from './tool.ts'

export interface ExecutorOptions extends InvokeOptions {
  /** The scope of the run. */
  scope: Scope
  tools: ReadonlyMap<string, Tool>
  siblingAbort: boolean
  maxConcurrentTools: number
  /** Decide whether a call may run. Calls pass them one at a time, so that questions come in call order. */
  gates: Wrapper[]
  /** Surround a call that may run, outermost first. */
  recorders: Wrapper[]
  waiting: WaitingHooks
}

/** What a batch needs for calls that wait for an answer beyond the end of their run. */
export interface WaitingHooks {
  /** Whether the run is stopped only because its process is ending. Such calls then go on waiting. */
  isShuttingDown(): boolean
  /** Withdraws what a call has asked, as it is about to end. Gives the outcome to end it with. */
  end(partId: string, outcome: Outcome): Outcome
}

export type FinishedCall = CallSummary & { terminate: boolean }

interface Entry {
  part: ToolPart
  scope: Scope
  /** The call to run, or its outcome if it cannot run at all. */
  plan: Call | Outcome
  waits?: Outcome['waits']
  hasBegun?: true
}

/** The calls of one reply: when each may start, and what one's failure means for the others. */
export class Batch {
  readonly #options: ExecutorOptions
  readonly #messageId: string
  readonly #scope: Scope
  readonly #unfinished = new Set<Entry>()
  #isResumed = false

  constructor(messageId: string, options: ExecutorOptions) {
    this.#options = options
    this.#messageId = messageId
    this.#scope = new Scope({ parent: options.scope })
  }

  /** Answers the calls without starting any. */
  skip(parts: ToolPart[], reason: string): Promise<FinishedCall[]> {
    this.#scope.stop('graceful', { source: 'parent', reason })
    return this.run(parts)
  }

  /** Goes on with calls that have waited for answers. */
  resume(parts: ToolPart[]): Promise<FinishedCall[]> {
    this.#isResumed = true
    return this.run(parts)
  }

  /** Gives every call exactly one result, unless it is left to wait for an answer. Never rejects. */
  async run(parts: ToolPart[]): Promise<FinishedCall[]> {
    const entries = await Promise.all(parts.map((part) => this.#enter(part)))
    const results: Promise<FinishedCall | undefined>[] = []
    const running = new Set<Promise<unknown>>()
    let afterExclusive = false

    for (const entry of entries) {
      const exclusive = isExclusive(entry)
      const room = exclusive || afterExclusive ? 1 : this.#options.maxConcurrentTools
      while (running.size >= room && !entry.scope.stopped) await untilStopped(entry.scope, Promise.race(running))
      const stopped = entry.scope.stopped !== undefined
      const { done, admitted } = this.#start(entry, entries)
      results.push(done)
      if (stopped) continue
      afterExclusive = exclusive
      running.add(done)
      void done.then(() => running.delete(done))
      if (admitted) await admitted
    }

    const finished = (await Promise.all(results)).filter((call) => call !== undefined)
    for (const entry of entries) {
      if (!entry.waits || !entry.scope.stopped || this.#options.waiting.isShuttingDown()) continue
      finished.push(this.#finish(entry, await this.#review(entry, this.#withdrawn(entry, skipped(entry.scope)))))
    }
    await this.#scope.close()
    this.#options.emit({
      type: 'batch-end',
      succeeded: having(finished, 'succeeded'),
      failed: having(finished, 'failed', 'denied'),
      aborted: having(finished, 'aborted', 'skipped', 'abandoned'),
    })
    return finished
  }

  async #enter(part: ToolPart): Promise<Entry> {
    const scope = new Scope({ parent: this.#scope })
    const plan = await untilStopped(scope, prepare(part, { messageId: this.#messageId, scope }, this.#options.tools))
    const entry = { part, scope, plan: plan === GAVE_UP ? skipped(scope) : plan }
    this.#unfinished.add(entry)
    return entry
  }

  /** `admitted` is absent where the call passed its gates at once, so that such calls start in the same instant. */
  #start(entry: Entry, entries: Entry[]): { done: Promise<FinishedCall | undefined>; admitted?: Promise<unknown> } {
    let passed = false
    let onPass: (() => void) | undefined
    const admit: Wrapper = (_, next) => {
      passed = true
      onPass?.()
      return mustWait(entry, entries) ? Promise.resolve(waiting('first')) : next()
    }
    const { gates, recorders } = this.#options
    const done = this.#outcome(entry, [...gates, admit, ...recorders]).then(async (given) => {
      const isSpared = this.#isResumed && given.status === 'skipped' && this.#options.waiting.isShuttingDown()
      entry.waits = given.waits ?? (isSpared ? 'first' : undefined)
      if (entry.waits) return undefined
      const outcome = this.#withdrawn(entry, given)
      const review = this.#review(entry, outcome)
      // A hook that answers at once may turn a failure into a success. A slower one does not delay stopping the
      // siblings.
      if (review instanceof Promise && isFailure(outcome)) {
        const quick = await Promise.race([review, nextTurn()])
        if (!quick) await this.#stopSiblings(entry, outcome, entries)
      }
      const reviewed = await review
      const finished = this.#finish(entry, reviewed)
      await this.#stopSiblings(entry, reviewed, entries)
      return finished
    })
    return passed ? { done } : { done, admitted: Promise.race([done, new Promise<void>((pass) => (onPass = pass))]) }
  }

  async #outcome(entry: Entry, [wrapper, ...rest]: Wrapper[]): Promise<Outcome> {
    const { plan, scope } = entry
    if (scope.stopped) return skipped(scope)
    if (!('tool' in plan)) return plan
    const next = (changed: Call = plan): Promise<Outcome> => {
      entry.plan = changed
      return this.#outcome(entry, rest)
    }
    try {
      if (wrapper) return await wrapper(plan, next)
      entry.hasBegun = true
      const running = invoke(plan, this.#options)
      return await (plan.irreversible ? markIrreversible(scope, running) : running)
    } catch (error) {
      return failed(messageOf(error))
    }
  }

  #withdrawn({ part, waits }: Entry, outcome: Outcome): Outcome {
    return waits || this.#isResumed ? this.#options.waiting.end(part.id, outcome) : outcome
  }

  #review({ part, plan }: Entry, outcome: Outcome): Outcome | Promise<Outcome> {
    return (
      this.#options.review?.('tool' in plan ? plan : { ...part, args: structuredClone(part.args) }, outcome) ?? outcome
    )
  }

  #finish(entry: Entry, { status, content, details, terminate: voted, views }: Outcome): FinishedCall {
    const { id: partId, callId, name } = entry.part
    const { scope: run, emit } = this.#options
    const terminate = voted === true || (run.stopped !== undefined && !run.forced)
    const result = { callId, name, status, terminate }
    this.#unfinished.delete(entry)
    emit({
      type: 'tool-end',
      messageId: this.#messageId,
      partId,
      ...result,
      content,
      ...(details !== undefined && { details }),
      ...(views && { views }),
    })
    return result
  }

  async #stopSiblings(entry: Entry, outcome: Outcome, entries: Entry[]): Promise<void> {
    const failure = isFailure(outcome)
    if (!this.#options.siblingAbort || this.#unfinished.size === 0 || !(failure || outcome.status === 'denied')) return
    // Wait one turn of the event loop, so that siblings that have already finished deliver their results.
    if (failure) await nextTurn()
    const reason = `another call, ${entry.part.name}, ${failure ? 'failed' : 'was denied'} (${entry.part.callId})`
    for (const other of failure ? entries : entries.slice(entries.indexOf(entry) + 1)) {
      const spared = this.#options.tools.get(other.part.name)?.siblingAbort === false || isPastRecall(other)
      if (!spared) forceAfterIrreversible(other.scope, { source: 'parent', reason })
    }
  }
}

/** Whether an earlier call that waits holds this one back, as it would if it were still being asked about or running. */
function mustWait(entry: Entry, entries: Entry[]): boolean {
  for (const earlier of entries) {
    if (earlier === entry) break
    if (earlier.waits === 'first' || (earlier.waits && (isExclusive(earlier) || isExclusive(entry)))) return true
  }
  return false
}

/** Whether an irreversible call is running, here or in a client. One that has yet to begin is skipped like any other. */
function isPastRecall({ plan, hasBegun, waits }: Entry): boolean {
  return 'tool' in plan && plan.irreversible && (hasBegun || waits === 'alongside')
}

function isExclusive({ plan }: Entry): boolean {
  return 'tool' in plan && plan.exclusive
}

function isFailure({ status, timedOut }: Outcome): boolean {
  return status === 'failed' || (status === 'abandoned' && timedOut === true)
}

function having(calls: FinishedCall[], ...statuses: CallStatus[]): CallSummary[] {
  return calls.flatMap(({ callId, name, status }) => (statuses.includes(status) ? [{ callId, name, status }] : []))
}
