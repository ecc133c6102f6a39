import {
  type Cause,
  checkOneOf,
  escalate,
  type Message,
  type RunEvent,
  STOP_MODES,
  type StopMode,
  toBelayError,
} from '../messages/index.ts'
import { currentScope, detached, type Scope } from '../scope/index.ts'
import { closeTurn } from './closing.ts'
import { compactOnRequest } from './compaction.ts'
import type { Input } from './input.ts'
import { loop } from './loop.ts'
import { openTurn } from './opening.ts'
import type { RunOptions, Settings } from './options.ts'
import { resume } from './resume.ts'
import { lastText, type Run, type RunResult } from './run.ts'
import { type Ending, Turn } from './turn.ts'

/** A run in this process: open the turn, loop, close the turn. */
export class LocalRun implements Run {
  readonly id: string
  readonly sessionId: string | undefined
  readonly result: Promise<RunResult>
  readonly #turn: Turn

  constructor(settings: Settings<unknown>, input: Input | undefined, options: RunOptions) {
    const within = currentScope()
    this.#turn = new Turn(settings, options, within?.open ? within : undefined)
    this.id = this.#turn.runId
    this.sessionId = this.#turn.sessionId
    this.result = detached(() => this.#run(this.#open(within, input, options)))
    this.#turn.scope.closedBy(this.result)
  }

  get messageId(): string {
    return this.#turn.messageId
  }

  stop(mode: StopMode = 'auto', cause: Cause = { source: 'user' }): void {
    const { scope } = this.#turn
    scope.stop(escalate(checkOneOf('A stop mode', mode, STOP_MODES), scope.stopped?.mode), cause)
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<RunEvent> {
    return this.#turn.feed.read()
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.stop('force')
    await this.result
  }

  async #open(within: Scope | undefined, input: Input | undefined, options: RunOptions): Promise<Message | undefined> {
    try {
      within?.assertOpen()
      return await openTurn(this.#turn, input, options)
    } catch (error) {
      this.#turn.fail(toBelayError(error, 'run-failed'))
      return undefined
    }
  }

  async #run(opening: Promise<Message | undefined>): Promise<RunResult> {
    const turn = this.#turn
    const message = await opening
    const earlier = turn.messages.length
    turn.emit({ type: 'run-start', messageId: turn.messageId, ...(message && { message }) })

    const unsubscribe = turn.scope.onStop(({ mode }) => turn.failure ?? turn.emit({ type: 'stopping', mode }))
    const ending = await this.#work(message).catch(
      (error): Ending => ({ status: 'failed', error: toBelayError(error, 'run-failed') }),
    )
    unsubscribe()

    const outcome = await closeTurn(turn, ending)
    const { messages, usage, abandoned } = turn
    const result = { ...outcome, ...turn.answer, text: lastText(messages.slice(earlier)), usage, messages, abandoned }
    turn.trace?.end(result)
    return result
  }

  async #work(prompt: Message | undefined): Promise<Ending> {
    const turn = this.#turn
    if (turn.failure) return { status: 'failed', error: turn.failure }
    if (turn.recorder && (await turn.recorder.accept())) turn.host?.onAccepted()
    if (turn.host?.compact) return compactOnRequest(turn)
    return prompt || resume(turn) ? loop(turn) : { status: 'completed' }
  }
}
