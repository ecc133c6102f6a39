import {
  BelayError,
  type CallSummary,
  type Cause,
  checkOneOf,
  type Message,
  newId,
  type RunEvent,
  type RunStatus,
  STOP_MODES,
  type StopMode,
  textOf,
  toBelayError,
  type Usage,
} from '../messages/index.ts'
import { currentScope, detached, type Stop } from '../scope/index.ts'
import { fromHistory, type Input, userMessage } from './input.ts'
import { type Ending, loop } from './loop.ts'
import type { RunOptions, Settings } from './options.ts'
import { lastPrompt, resume } from './resume.ts'
import { Turn } from './turn.ts'

export interface RunResult {
  status: RunStatus
  /** Why it was stopped or aborted. */
  cause?: Cause
  /** Why it failed. */
  error?: BelayError
  /** The run's last assistant text, partial or whole. */
  text: string
  usage: Usage
  /** The whole conversation, fit to pass as `history`. */
  messages: Message[]
  /** The calls that ignored their signal past the grace time, and may still be running. */
  abandoned: CallSummary[]
}

const MAX_DEPTH = 8

/**
 * One turn in progress. It goes on whether or not its events are read.
 *
 * @example
 * await using run = agent.run('Explain this project')
 * for await (const event of run) if (event.type === 'text-delta') process.stdout.write(event.text)
 */
export class Run implements AsyncIterable<RunEvent>, AsyncDisposable {
  readonly id: string
  /** Never rejects. Settles when nothing of the run is left running. */
  readonly result: Promise<RunResult>
  readonly #turn: Turn
  #messageId = newId('msg')

  /** @internal */
  constructor(settings: Settings<unknown>, input: Input | undefined, options: RunOptions) {
    const parent = currentScope()
    this.#turn = new Turn(settings, options, parent?.open ? parent : undefined)
    this.id = this.#turn.runId
    const begin = attempt(() => {
      parent?.assertOpen()
      if (this.#turn.depth > MAX_DEPTH) {
        throw new BelayError('too-deep', `Sub-agents may nest ${MAX_DEPTH} deep. Do the work without delegating it.`)
      }
      this.#turn.messages = fromHistory(options.history ?? [])
      if (input !== undefined) return userMessage(this.#messageId, input)
      this.#messageId = lastPrompt(this.#turn.messages).id
      return undefined
    })
    this.result = detached(() => this.#run(begin))
    this.#turn.scope.closedBy(this.result)
  }

  /** The id of the user message that began the turn. */
  get messageId(): string {
    return this.#messageId
  }

  /**
   * `graceful` lets the reply and running tools finish. `auto` cuts the reply but lets running tools finish,
   * and forces when repeated. `force` fires every signal now.
   */
  stop(mode: StopMode = 'auto', cause: Cause = { source: 'user' }): void {
    checkOneOf('A stop mode', mode, STOP_MODES)
    const { scope } = this.#turn
    scope.stop(mode === 'auto' && scope.stopped?.mode === 'auto' ? 'force' : mode, cause)
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<RunEvent> {
    return this.#turn.feed.read()
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.stop('force')
    await this.result
  }

  async #run(begin: Promise<Message | undefined>): Promise<RunResult> {
    const turn = this.#turn
    const { scope, emit } = turn
    const message = await begin.catch(() => undefined)
    const earlier = turn.messages.length
    emit({ type: 'run-start', messageId: this.#messageId, ...(message && { message }) })

    const unsubscribe = scope.onStop(({ mode }) => emit({ type: 'stopping', mode }))
    const ending = await begin
      .then((): Ending | Promise<Ending> => (message || resume(turn) ? loop(turn) : { status: 'completed' }))
      .catch((error): Ending => ({ status: 'failed', error: toBelayError(error, 'run-failed') }))
    unsubscribe()

    const { stopped } = scope
    await scope.close()
    return this.#finish(ending, stopped, earlier)
  }

  #finish(ending: Ending, stop: Stop | undefined, earlier: number): RunResult {
    const turn = this.#turn
    const status = stop ? (stop.mode === 'force' ? 'aborted' : 'stopped') : ending.status
    const error = !stop && ending.status === 'failed' ? ending.error : undefined
    const failure = error && { code: error.code, message: error.message }
    const outcome = { status, ...(stop && { cause: stop.cause }), usage: turn.usage } as const

    if (failure) turn.emit({ type: 'error', reason: 'failed', ...failure })
    if (status === 'aborted' || (ending.status === 'stopped' && ending.streamCut)) {
      turn.emit({
        type: 'error',
        reason: 'aborted',
        code: 'aborted',
        message: stop?.cause.reason ?? 'The run was stopped.',
      })
    }
    turn.emit({ type: 'finish', messageId: this.#messageId, ...outcome, ...(failure && { error: failure }) })

    const { messages, abandoned } = turn
    const spoken = messages.slice(earlier).findLast((message) => message.role === 'assistant' && textOf(message))
    return { ...outcome, ...(error && { error }), text: spoken ? textOf(spoken) : '', messages, abandoned }
  }
}

/** Runs `fn` now, and turns a throw into a rejection. */
async function attempt<T>(fn: () => T): Promise<T> {
  return fn()
}
