// Answers a question of a session's turn from any process, and resumes the turn if it is parked.
import type { Run } from '../agent/index.ts'
import type { CallAnswer } from '../messages/index.ts'
import { BelayError, contextRequired, invalidAnswer } from '../messages/index.ts'
import type { Holder, Question, SessionRecord, TurnRecord } from '../record/index.ts'
import { dropHolder, isParked, newHolder, openQuestions, withQuestions, withTurn } from '../record/index.ts'
import { Scope, untilStopped } from '../scope/index.ts'
import { assertContext } from './context.ts'
import { ObservedRun } from './follow/observed-run.ts'
import type { ResumeOptions } from './prompts/options.ts'
import { wantedMessages } from './prompts/options.ts'
import type { Services } from './services.ts'
import type { Turns } from './turns.ts'

/** How long a process on another host may take to resume a turn, before its answer counts as not given. */
const GIVER_MS = 60_000
/** How long an answer waits to hear what the run has made of it. A run takes answers only between its calls. */
const VERDICT_MS = 10_000

type Parts = Services & { turns: Turns }

/** One answer, from when it is stored until a run has taken it. */
export class Answering {
  readonly #parts: Parts
  readonly #sessionId: string
  readonly #requestId: string
  readonly #options: ResumeOptions
  readonly #holder: Holder = newHolder()

  /** Resolves with the turn's run. It rejects, and leaves the question open, if the answer cannot be used. */
  static async give(
    parts: Parts,
    sessionId: string,
    requestId: string,
    given: CallAnswer,
    options: ResumeOptions,
  ): Promise<Run> {
    const answering = new Answering(parts, sessionId, requestId, options)
    return answering.#give(given).finally(() => dropHolder(answering.#holder))
  }

  private constructor(parts: Parts, sessionId: string, requestId: string, options: ResumeOptions) {
    this.#parts = parts
    this.#sessionId = sessionId
    this.#requestId = requestId
    this.#options = options
  }

  async #give(given: CallAnswer): Promise<Run> {
    const { store, records, pool, turns } = this.#parts
    const sessionId = this.#sessionId
    const messages = wantedMessages(this.#options)
    assertContext(this.#parts, this.#options.context)
    await records.read(sessionId)
    const record = await store.update(sessionId, (record, now) =>
      this.#own(record) ? undefined : { record: this.#withAnswer(record, given, now) },
    )
    const { runId, messageId, parked, pooled } = record.turn as TurnRecord
    let resumed: Run | undefined
    try {
      if (parked && pooled) await pool?.wake(record.info)
      else if (parked) resumed = await this.#resume(runId, messageId)
    } catch (error) {
      const withdrawn = ({ answer, ...question }: Question): Question =>
        this.#isOwn(answer) ? question : { ...question, answer }
      await store.update(sessionId, (record) => ({ record: withQuestions(record, withdrawn) })).catch(() => {})
      throw error
    }
    if (resumed || ('args' in given && given.args !== undefined)) await this.#verdict(resumed !== undefined)
    const running =
      resumed ?? turns.of(sessionId).find((run) => !parked && run.id === runId && run.messages === messages)
    return running ?? new ObservedRun(this.#parts, { sessionId, runId, messageId, messages, after: record.log.last })
  }

  #withAnswer(record: SessionRecord, given: CallAnswer, now: number): SessionRecord {
    const open = openQuestions(record).find(({ requestId }) => requestId === this.#requestId)
    if (!open) {
      const message = `The request ${this.#requestId} is not open. It was answered, or its run has stopped.`
      throw new BelayError('request-not-found', message)
    }
    const wantsResult = open.durable?.waitsFor === 'result'
    if (wantsResult !== 'result' in given)
      throw invalidAnswer(
        `The request ${this.#requestId} is for ${wantsResult ? 'a result: use replyResult' : 'an approval: use replyPermission'}.`,
      )
    const { parked, ownContext, pooled } = record.turn as TurnRecord
    if (parked && ownContext && (this.#options.context ?? undefined) === undefined) throw contextRequired('answer')
    const { problem: _, ...question } = open
    const answer = { given, giver: { holder: this.#holder, expiresAt: now + GIVER_MS } }
    const answered = withQuestions(record, (other) => (other === open ? { ...question, answer } : other))
    // A turn that a runtime without a pool has parked goes to the workers from here on.
    return parked && this.#parts.pool && !pooled
      ? withTurn(answered, () => ({ pooled: { task: 'turn', crashes: 0 } }))
      : answered
  }

  /** Gives nothing if the run of another answer has come first. That one takes this answer too. */
  async #resume(runId: string, messageId: string): Promise<Run | undefined> {
    const { turns, records } = this.#parts
    const sessionId = this.#sessionId
    const { context } = this.#options
    const pending = turns.register({ sessionId, runId, messageId, context, messages: wantedMessages(this.#options) })
    try {
      while (!pending.started && !pending.scope.stopped) {
        await records.until(sessionId, pending.scope, ({ turn, lease }) => !lease || !turn?.parked)
        const record = await records.read(sessionId)
        if (!record.turn?.parked || !this.#own(record) || this.#own(record)?.taken) return undefined
        if (isParked(record)) await turns.startOrPause(pending, { type: 'resume' })
      }
      if (pending.scope.stopped?.cause.source === 'shutdown' && !pending.started) throw notResumed()
      return pending.started ? pending : undefined
    } finally {
      pending.end([])
    }
  }

  /** Waits until the answer is safe, which for a turn that it has resumed means that its call has begun or ended. */
  async #verdict(hasResumed: boolean): Promise<void> {
    const { records, lifetime, closing } = this.#parts
    let latest: SessionRecord | undefined
    const patience = new Scope({ parent: lifetime })
    patience.stopAfter(VERDICT_MS)
    await records
      .until(this.#sessionId, patience, (record) => {
        latest = record
        const own = this.#own(record)
        return !own || (hasResumed ? !record.lease : own.taken === true)
      })
      .then(async () => {
        if (!hasResumed) return
        // A shutdown puts the question back until the run has heard that the call's start is written. Reading waits for that.
        await untilStopped(
          patience,
          records.read(this.#sessionId).catch(() => {}),
        )
        if (!closing.stopped) return
        await records.until(this.#sessionId, patience, (record) => {
          latest = record
          return !record.lease
        })
      })
      .finally(() => patience.close())
    const question = latest?.turn?.questions.find(({ requestId }) => requestId === this.#requestId)
    if (question?.problem) throw invalidAnswer(question.problem)
    if (hasResumed && question && !latest?.lease && !question.answer?.taken) throw notResumed()
  }

  #own({ turn }: SessionRecord): Question['answer'] {
    return turn?.questions.find(({ answer }) => this.#isOwn(answer))?.answer
  }

  #isOwn(answer: Question['answer']): boolean {
    return answer?.giver.holder.token === this.#holder.token
  }
}

function notResumed(): BelayError {
  return new BelayError(
    'not-resumed',
    'The runtime closed before the call could begin. Its question is still open: answer it again.',
  )
}
