import type { Call } from '../../executor/index.ts'
import type { CallAnswer, Emit, ToolPart, WaitingCall } from '../../messages/index.ts'
import { callsIn, isOpen } from '../../messages/index.ts'
import type { Lease, Question } from '../../record/index.ts'
import { withQuestions, withTurn } from '../../record/index.ts'
import type { Scope } from '../../scope/index.ts'

export interface QuestionsOptions {
  /** The scope and the events of the outermost run. */
  scope: Scope
  emit: Emit
  lease: Lease | undefined
  /** The answers that the run was started with, by request id. */
  answers: ReadonlyMap<string, CallAnswer> | undefined
}

/** The questions of a run and all its sub-agents, and where their answers come from. */
export class Questions {
  readonly #options: QuestionsOptions
  readonly #given: Map<string, CallAnswer>

  constructor(options: QuestionsOptions) {
    this.#options = options
    this.#given = new Map(options.answers)
  }

  get isShuttingDown(): boolean {
    return this.#options.scope.stopped?.cause.source === 'shutdown'
  }

  /** Stores a question that outlives the run. `emit` is that of the call's own run. */
  ask({ messageId, partId }: Call, waiting: WaitingCall, emit: Emit): void {
    const { waitsFor, ...pending } = waiting
    const question: Question = { ...pending, durable: { waitsFor, partId } }
    const isEarlier = ({ durable, requestId }: Question): boolean =>
      durable?.partId === partId && requestId !== pending.requestId
    this.#options.lease?.edit((record) =>
      withTurn(record, ({ questions }) => ({
        questions: questions.some(({ requestId }) => requestId === pending.requestId)
          ? questions
          : [...questions.filter((other) => !isEarlier(other)), question],
      })),
    )
    emit({ type: 'tool-waiting', messageId, partId, ...waiting })
    if (waitsFor === 'permission') this.#options.emit({ type: 'permission-asked', ...pending })
  }

  /** An answer that no run has taken yet. */
  answerTo(requestId: string): CallAnswer | undefined {
    const stored = this.#stored(requestId)
    return this.#given.get(requestId) ?? (stored?.taken ? undefined : stored?.given)
  }

  /** Answers a question on behalf of the person whose `always` covers it, unless it has an answer of its own. */
  allow(requestId: string): void {
    if (!this.answerTo(requestId)) this.#given.set(requestId, { reply: 'allow' })
  }

  take(requestId: string): void {
    this.#settle(requestId, ({ answer, ...question }) => ({
      ...question,
      ...(answer && { answer: { ...answer, taken: true } }),
    }))
  }

  /** Drops an answer, so that the question is open again. Whoever gave it is told why. */
  refuse(requestId: string, problem: string): void {
    if (this.#given.has(requestId)) this.#options.emit({ type: 'notice', code: 'invalid-answer', message: problem })
    this.#settle(requestId, ({ answer: _, ...question }) => ({ ...question, problem }))
    void this.#options.lease?.flush().catch(() => {})
  }

  /** Withdraws what a call and its sub-agents have asked. */
  withdraw(call: ToolPart): void {
    const { id, callId, approval, resultRequest, transcript } = call
    for (const inner of callsIn(transcript).filter(isOpen)) this.withdraw(inner)
    if (!approval && !resultRequest) return
    this.#options.lease?.edit((record) =>
      withQuestions(record, (question) => (question.durable?.partId === id ? [] : question)),
    )
    if (approval && !approval.reply)
      this.#options.emit({ type: 'permission-replied', requestId: approval.requestId, callId, reply: 'cancelled' })
  }

  #stored(requestId: string): Question['answer'] {
    return this.#options.lease?.record.turn?.questions.find((question) => question.requestId === requestId)?.answer
  }

  /** An edit may be applied again later, and must not then change a newer answer. */
  #settle(requestId: string, change: (question: Question) => Question): void {
    const token = this.#stored(requestId)?.giver.holder.token
    const isMeant = (question: Question): boolean =>
      question.requestId === requestId && question.answer?.giver.holder.token === token
    this.#given.delete(requestId)
    this.#options.lease?.edit((record) =>
      withQuestions(record, (question) => (isMeant(question) ? change(question) : question)),
    )
  }
}
