import type { BelayError, Cause, Message, RunEvent, StopMode } from '../messages/index.ts'
import {
  BusyError,
  checkOneOf,
  escalate,
  isWaitingStep,
  newId,
  refusedCalls,
  STOP_MODES,
  toBelayError,
  turnAround,
  usageOfTurn,
} from '../messages/index.ts'
import { addStarter, currentScope, detached, OWNERSHIP, Scope } from '../scope/index.ts'
import { PermissionGate } from './approvals/permission-gate.ts'
import { Questions } from './approvals/questions.ts'
import { WaitingCalls } from './approvals/waiting.ts'
import { modelAsker } from './ask-model.ts'
import type { Answer } from './calls/output.ts'
import { ANSWER, recallAnswer } from './calls/output.ts'
import { pipelineOf } from './calls/pipeline.ts'
import { closeTurn } from './close-turn.ts'
import { Compactor } from './compaction/compactor.ts'
import type { Parent, ParentRun } from './delegation/parent.ts'
import {
  adoptRunsUnder,
  assertDepthAllowed,
  callerOf,
  findParent,
  ownRecording,
  recordingUnder,
  relayTo,
} from './delegation/parent.ts'
import { Totals } from './delegation/totals.ts'
import { Broadcast } from './events/broadcast.ts'
import type { RunTrace, Tracer } from './events/tracer.ts'
import { type Input, lastMessageOf } from './input.ts'
import type { Ending } from './loop.ts'
import { loop } from './loop.ts'
import type { OpenedTurn } from './open-turn.ts'
import { openTurn } from './open-turn.ts'
import type { LeasedTurn, RunOptions, Settings } from './options.ts'
import type { Ports } from './ports.ts'
import { reportEmptyReply } from './progress/empty-reply.ts'
import { watchRepeats } from './progress/repeats.ts'
import { resume } from './resume.ts'
import type { Run, RunResult } from './run.ts'
import { lastText } from './run.ts'
import { StepControl } from './steps/control.ts'
import { withFallbacks } from './steps/fallback.ts'
import { Turn } from './turn.ts'

/** A sub-agent gets this share of its parent's grace time, so that it gives up on its tools before its parent does. */
const CHILD_GRACE = 0.9

/** A run in this process. It opens the turn, runs the loop and closes the turn, and hands each what it needs. */
export class LocalRun implements Run {
  readonly id: string
  readonly sessionId: string | undefined
  readonly lastOfHistory: Message | undefined
  readonly result: Promise<RunResult>
  readonly #settings: Settings<unknown>
  readonly #leased: LeasedTurn | undefined
  readonly #parent: Parent | undefined
  readonly #scope: Scope
  readonly #turn: Turn
  readonly #totals: Totals
  readonly #tracer: Tracer | undefined
  readonly #trace: RunTrace | undefined
  readonly #broadcast: Broadcast | undefined
  readonly #answer: Answer = {}
  readonly #canWait: boolean
  #waiting: WaitingCalls | undefined
  /** What went wrong outside the loop. */
  #failure: BelayError | undefined

  constructor(settings: Settings<unknown>, input: Input | undefined, options: RunOptions) {
    const { leased, signal } = options
    const caller = currentScope()
    const within = caller?.open ? caller : undefined
    const parent = findParent(within)
    // A sub-agent's events and changes belong to the outermost run, so its own ports are not used.
    const ports = parent ? undefined : settings.ports
    const runId = leased?.runId ?? newId('run')
    const sessionId = parent
      ? parent.run.sessionId
      : (options.sessionId ?? ports?.sessionRevert?.sessionId ?? (ports?.store && newId('ses')))
    const graceMs = Math.min(settings.graceMs, within ? within.graceMs * CHILD_GRACE : Number.POSITIVE_INFINITY)
    const scope = new Scope({ parent: within, signal, graceMs })
    ANSWER.set(scope, this.#answer)
    if (!parent) OWNERSHIP.set(scope, { runId, run: scope, starters: [], owner: leased?.owner ?? scope })
    addStarter(scope)
    leased?.furnish?.(scope)

    this.id = runId
    this.sessionId = sessionId
    this.lastOfHistory = lastMessageOf(options.history)
    this.#settings = settings
    this.#leased = leased
    this.#parent = parent
    this.#scope = scope
    this.#canWait = !parent || (parent.run.canWait && options.isResumable === true)
    this.#totals = new Totals(parent?.run.totals)
    this.#tracer = settings.tracer ?? parent?.run.tracer
    this.#trace = this.#tracer?.startRun({
      ...{ runId, sessionId, name: settings.name, model: settings.model },
      parent: parent && { trace: parent.run.trace, partId: parent.call?.partId },
    })
    this.#broadcast = ports && new Broadcast(ports, sessionId ?? runId)
    this.#turn = new Turn({
      runId,
      messageId: leased?.messageId ?? newId('msg'),
      trace: this.#trace,
      broadcast: this.#broadcast,
      relay: parent && relayTo(parent),
    })
    this.result = detached(() => this.#run(this.#open(caller, input, options, ports ?? {})))
    scope.closedBy(this.result)
  }

  get messageId(): string {
    return this.#turn.messageId
  }

  stop(mode: StopMode = 'auto', cause: Cause = { source: 'user' }): void {
    this.#scope.stop(escalate(checkOneOf('A stop mode', mode, STOP_MODES), this.#scope.stopped?.mode), cause)
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<RunEvent> {
    return this.#turn.feed.read()
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.stop('force')
    await this.result
  }

  async #open(
    caller: Scope | undefined,
    input: Input | undefined,
    options: RunOptions,
    ports: Ports,
  ): Promise<OpenedTurn | undefined> {
    const parent = this.#parent?.run
    try {
      caller?.assertOpen()
      assertDepthAllowed(parent)
      return await openTurn(input, {
        ...options,
        ...{ turn: this.#turn, scope: this.#scope, sessionId: this.sessionId, ports },
        context: options.context ?? parent?.context,
        inheritedWorktree: parent?.worktree,
        onStoreFailure: (error) => this.#fail(error),
      })
    } catch (error) {
      this.#fail(toBelayError(error, 'run-failed'))
      return undefined
    }
  }

  // A waiting async function holds all its variables. So these return the promise of the long wait, and do not await it.

  async #run(opening: Promise<OpenedTurn | undefined>): Promise<RunResult> {
    const turn = this.#turn
    const opened = await opening
    const earlier = turn.messages.length
    if (this.#leased?.task === 'resume') this.#totals.addUsage(usageOfTurn(turn.messages, turn.messageId))
    turn.emit({ type: 'run-start', messageId: turn.messageId, ...(opened?.prompt && { message: opened.prompt }) })

    const unsubscribe = this.#scope.onStop(({ mode }) => this.#failure ?? turn.emit({ type: 'stopping', mode }))
    const close = (ending: Ending): Promise<RunResult> => {
      unsubscribe()
      return this.#close(ending, opened, earlier)
    }
    return this.#work(opened).then(close, (error) =>
      close({ status: 'failed', error: toBelayError(error, 'run-failed') }),
    )
  }

  async #work(opened: OpenedTurn | undefined): Promise<Ending> {
    const [settings, turn, scope, totals] = [this.#settings, this.#turn, this.#scope, this.#totals]
    const leased = this.#leased
    const { recorder } = turn
    if (this.#failure || !opened) throw this.#failure
    if (recorder && (await recorder.savePrompt())) leased?.onPromptStored()

    const askModel = withFallbacks(modelAsker(settings, totals, this.#trace), settings, turn.emit)
    const compactor = new Compactor({ settings, scope, turn, askModel })
    if (leased?.task === 'compact') {
      const compaction = await compactor.compactAll()
      return compaction.end === 'failed' ? { status: 'failed', error: compaction.error } : { status: 'completed' }
    }
    if (!opened.prompt && !resume(turn)) return { status: 'completed' }

    const isTakenOver = leased?.task === 'resume'
    const goesOn = isTakenOver || isWaitingStep(turn.messages.at(-1))
    const soFar = goesOn ? turnAround(turn.messages, turn.messageId) : []
    if (goesOn && settings.output) Object.assign(this.#answer, await recallAnswer(soFar, settings.tools, scope))

    const run = this.#asParentRun(opened, soFar)
    adoptRunsUnder(scope, run)
    turn.onProviderCall = (call, messageId) =>
      run.recording.effects?.noteProviderCall(call, settings.tools.get(call.name), callerOf(settings, run), messageId)
    this.#waiting = new WaitingCalls(turn, scope, run.questions)
    const { maxSteps } = settings
    return loop({
      ...{ scope, turn, maxSteps, askModel, compactor, totals, recorder, patches: opened.patches },
      steps: new StepControl({ settings, scope, turn, totals, context: opened.context, isTakenOver }),
      executor: pipelineOf(settings, scope, run, this.#waiting),
      checkProgress: watchRepeats(turn, settings),
      answer: settings.output && this.#answer,
      shouldHandOver: leased?.shouldHandOver,
    })
  }

  /** `earlier` is the number of messages from before this run. */
  async #close(ending: Ending, opened: OpenedTurn | undefined, earlier: number): Promise<RunResult> {
    const [turn, scope, totals, leased] = [this.#turn, this.#scope, this.#totals, this.#leased]
    const hasReplied = ending.status === 'completed' && leased?.task !== 'compact' && turn.messages.length > earlier
    if (hasReplied && !('output' in this.#answer)) reportEmptyReply(turn)

    const outcome = await closeTurn(ending, {
      ...{ turn, scope, totals, opened, leased },
      waiting: this.#waiting,
      failure: () => this.#failure,
    })
    const messages =
      leased?.messages === 'turn' ? turnAround(turn.messages, turn.messageId) : (turn.messages as Message[])
    const { usage, abandoned } = totals
    const text = lastText(turn.messages.slice(earlier))
    const result = { ...outcome, ...this.#answer, text, usage, messages, abandoned }
    this.#trace?.end(result)
    return result
  }

  /** What this run's calls and sub-agents need to know of it. `soFar` is what earlier runs did in its turn. */
  #asParentRun(opened: OpenedTurn, soFar: Message[]): ParentRun {
    const { context, worktree, answers } = opened
    const parent = this.#parent
    const { emit, recorder } = this.#turn
    const [scope, canWait, lease] = [this.#scope, this.#canWait, recorder?.lease]
    const questions = parent?.run.questions ?? new Questions({ scope, emit, lease, answers })
    return {
      ...{ sessionId: this.sessionId, context, worktree, emit, questions, canWait },
      ...{ tracer: this.#tracer, trace: this.#trace, totals: this.#totals },
      depth: parent ? parent.run.depth + 1 : 0,
      recording: parent ? recordingUnder(parent) : ownRecording(this.#settings, this.#turn, opened),
      permissions: new PermissionGate({
        ...{ permissions: this.#settings.permissions, scope, emit, lease, questions, canWait },
        parent: parent?.run.permissions,
        refused: refusedCalls(soFar),
        clientsMayAnswer: this.#leased !== undefined,
      }),
    }
  }

  /** Ends the run as failed. Running tools get to finish, unless another process has taken the session over. */
  #fail(error: BelayError): void {
    this.#failure ??= error
    // The session's listeners are following another run, and would take this run's `finish` for that one's.
    if (error instanceof BusyError) this.#broadcast?.mute()
    this.#scope.stop(error.code === 'lease-lost' ? 'force' : 'auto', { source: 'shutdown', reason: error.message })
  }
}
