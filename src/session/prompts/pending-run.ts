import { Feed, type Run, type RunResult } from '../../agent/index.ts'
import {
  type BelayError,
  type Cause,
  checkOneOf,
  escalate,
  type Message,
  NO_USAGE,
  newId,
  type RunEvent,
  STOP_MODES,
  type StopMode,
} from '../../messages/index.ts'
import { Scope } from '../../scope/index.ts'
import type { WantedMessages } from './options.ts'

type Outcome = Pick<Run, 'result' | typeof Symbol.asyncIterator>

export interface PendingRunOptions {
  sessionId: string
  messageId: string
  messages: WantedMessages
  signal?: AbortSignal | undefined
  runId?: string
  context?: unknown
}

/** Stands for a run from the instant of its prompt, so that a stop holds even before there is a run to stop. */
export class PendingRun implements Run {
  readonly id: string
  readonly messageId: string
  readonly sessionId: string
  readonly messages: WantedMessages
  readonly context: unknown
  /** Holds the stops that come before the run starts. */
  readonly scope: Scope
  readonly result: Promise<RunResult>
  /** Whether this prompt alone was stopped, and not its whole session. */
  withdrawn = false
  #run: Run | undefined
  #settle: (outcome: Outcome) => void = () => {}
  readonly #outcome = new Promise<Outcome>((resolve) => (this.#settle = resolve))

  /** `onEnd` is called before `result` settles. */
  constructor(
    { sessionId, messageId, messages, context, signal, runId = newId('run') }: PendingRunOptions,
    onEnd: () => void,
  ) {
    this.id = runId
    this.sessionId = sessionId
    this.messageId = messageId
    this.messages = messages
    this.context = context
    this.scope = new Scope({ signal })
    this.result = this.#outcome.then(({ result }) => result).finally(() => this.scope.close().then(onEnd))
  }

  get started(): boolean {
    return this.#run !== undefined
  }

  stop(mode: StopMode = 'auto', cause: Cause = { source: 'user' }): void {
    this.withdrawn = true
    this.stopWithSession(mode, cause)
  }

  /** Like `stop`, for a stop of the whole session. */
  stopWithSession(mode: StopMode, cause: Cause): void {
    // Only the run knows whether it was already stopped from elsewhere, which makes a second `auto` force.
    if (this.#run) this.#run.stop(mode, cause)
    else this.scope.stop(escalate(checkOneOf('A stop mode', mode, STOP_MODES), this.scope.stopped?.mode), cause)
  }

  /** From here on, it stands for `run`, which gets the stops so far. */
  become(run: Run): void {
    this.#run = run
    this.scope.onStop(({ mode, cause }) => run.stop(mode, cause))
    this.#settle(run)
  }

  /** Ends it without a run. It is `stopped`, unless there is an error. */
  end(messages: Message[], error?: BelayError): void {
    const { id: runId, messageId } = this
    const cause = this.scope.stopped?.cause ?? { source: 'user' }
    const outcome = error ? ({ status: 'failed' } as const) : ({ status: 'stopped', cause } as const)
    const failure = error && { code: error.code, message: error.message }
    const feed = new Feed()
    feed.push({ type: 'run-start', runId, messageId })
    if (failure) feed.push({ type: 'error', runId, reason: 'failed', ...failure })
    feed.push({ type: 'finish', runId, messageId, ...outcome, usage: NO_USAGE, ...(failure && { error: failure }) })
    const result = { ...outcome, ...(error && { error }), text: '', usage: NO_USAGE, messages, abandoned: [] }
    this.#settle({ result: Promise.resolve(result), [Symbol.asyncIterator]: () => feed.read() })
  }

  [Symbol.asyncIterator](): AsyncIterator<RunEvent> {
    return this.#run ? this.#run[Symbol.asyncIterator]() : this.#eventually()
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.stop('force')
    await this.result
  }

  async *#eventually(): AsyncGenerator<RunEvent> {
    yield* await this.#outcome
  }
}
