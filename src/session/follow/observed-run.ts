import { Feed, finishReasonOf, lastText, type Run, type RunResult } from '../../agent/index.ts'
import {
  BelayError,
  beginsTurn,
  type Cause,
  callsIn,
  checkOneOf,
  type EventOf,
  isWaitingStep,
  type Message,
  NO_USAGE,
  type RunEvent,
  STOP_MODES,
  type StopMode,
  type TurnOutcome,
  toBelayError,
  turnAround,
  uncoveredOfTurn,
  usageOfTurn,
  waitingCalls,
} from '../../messages/index.ts'
import {
  hasNewAnswer,
  isParked,
  isWaiting,
  MessageReader,
  openQuestions,
  type SessionRecord,
} from '../../record/index.ts'
import { warn } from '../../scope/index.ts'
import { stopPrompt } from '../control.ts'
import type { WantedMessages } from '../prompts/options.ts'
import type { Services } from '../services.ts'
import { Follower } from './follower.ts'

export interface RunIds {
  sessionId: string
  runId: string
  messageId: string
  messages: WantedMessages
  /** An event id from before its start, where one is known. */
  after?: number
}

const NEVER_SENT: TurnOutcome = { status: 'stopped', cause: { source: 'user', reason: 'the prompt was never sent' } }

/** A turn seen through the store: one that another process runs, that has ended, or that never began. */
export class ObservedRun implements Run {
  readonly id: string
  readonly messageId: string
  readonly sessionId: string
  readonly #services: Services
  readonly #after: number | undefined
  readonly #wanted: WantedMessages
  readonly #feed = new Feed()
  #result: Promise<RunResult> | undefined
  #started = false
  #isLeftWaiting = false

  constructor(services: Services, ids: RunIds) {
    this.id = ids.runId
    this.messageId = ids.messageId
    this.sessionId = ids.sessionId
    this.#after = ids.after
    this.#wanted = ids.messages
    this.#services = services
  }

  /** Nothing is read until someone asks, as a server starts many runs and looks at few. */
  get result(): Promise<RunResult> {
    this.#result ??= this.#observe(this.#services).catch((cause: unknown) => {
      const { code, message } = toBelayError(cause, 'store-failed')
      return this.#finish([], { status: 'failed', error: { code, message } })
    })
    return this.#result
  }

  stop(mode: StopMode = 'auto', cause: Cause = { source: 'user' }): void {
    const request = { mode: checkOneOf('A stop mode', mode, STOP_MODES), cause, alreadyStopped: [] }
    // Disposing of a run that has ended as `waiting` must not cancel its turn.
    if (this.#isLeftWaiting) return
    stopPrompt(this.#services.store, this.sessionId, this.messageId, request).catch((error: unknown) =>
      warn('Stopping a run', error),
    )
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<RunEvent> {
    void this.result
    return this.#feed.read()
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.stop('force')
    await this.result
  }

  async #observe(services: Services): Promise<RunResult> {
    const finish = await this.#relay(new Follower(services, this.sessionId, { after: this.#after, tail: 0 }))
    const reader = new MessageReader(services.store, this.sessionId)
    const messages = await (this.#wanted === 'all' ? reader.all() : reader.turn(this.messageId))
    const prompt = messages.find(({ id }) => id === this.messageId)
    const waits = prompt && !prompt.outcome && isWaitingStep(turnAround(messages, prompt.id).at(-1))
    return this.#finish(messages, finish ?? prompt?.outcome ?? (waits ? { status: 'waiting' } : NEVER_SENT))
  }

  /** Passes events on until the turn is over. Returns its `finish`, unless it had ended before this began. */
  async #relay(follower: Follower): Promise<EventOf<'finish'> | undefined> {
    for await (const { id: _, sessionId: __, ...event } of follower) {
      if (event.runId === this.id && !event.type.startsWith('session.')) {
        if (event.type === 'finish') return event
        if (event.type !== 'run-start') this.#start()
        this.#started = true
        this.#feed.push(event as RunEvent)
      }
      if (follower.caughtUpWith && !this.#isUnfinished(follower.caughtUpWith)) return undefined
    }
    throw new BelayError('not-observable', 'The runtime was closed, or the session deleted, before the run ended.')
  }

  #start(): void {
    if (!this.#started) this.#feed.push({ type: 'run-start', runId: this.id, messageId: this.messageId })
  }

  #isUnfinished(record: SessionRecord): boolean {
    if (record.turn?.messageId !== this.messageId) return isWaiting(record, this.messageId)
    return (
      !isParked(record) ||
      record.lease !== undefined ||
      (hasNewAnswer(record.turn) && openQuestions(record).every(({ answer }) => !answer))
    )
  }

  #finish(
    all: Message[],
    { status, cause, error, usage: reported }: TurnOutcome & { usage?: RunResult['usage'] },
  ): RunResult {
    const { id: runId, messageId } = this
    this.#isLeftWaiting = status === 'waiting'
    const start = all.findIndex(({ id }) => id === messageId)
    const next = all.findIndex((message, index) => start >= 0 && index > start && beginsTurn(message))
    const messages = next < 0 ? all : all.slice(0, next)
    const own = start < 0 ? [] : messages.slice(start)
    const uncovered = uncoveredOfTurn(own)
    const outcome = {
      status,
      ...finishReasonOf(own, messageId),
      ...(uncovered.length > 0 && { uncovered }),
      ...(cause && { cause }),
      usage: reported ?? (start < 0 ? NO_USAGE : usageOfTurn(own, messageId)),
    }
    this.#start()
    this.#feed.push({ type: 'finish', runId, messageId, ...outcome, ...(error && { error }) })
    const abandoned = callsIn(own).flatMap(({ callId, name, status }) =>
      status === 'abandoned' ? [{ callId, name, status }] : [],
    )
    return {
      ...outcome,
      ...(error && { error: new BelayError(error.code, error.message) }),
      ...(status === 'waiting' && { waiting: waitingCalls(own) }),
      text: lastText(own),
      messages,
      abandoned,
    }
  }
}
