import { skipped, type Wrapper } from '../../executor/index.ts'
import type { Message, RunEvent, SessionStatus } from '../../messages/index.ts'
import { promptMessage } from '../../messages/index.ts'
import { GAVE_UP, type Scope, untilStopped, withinGrace } from '../../scope/index.ts'
import type { Lease } from '../lease.ts'
import { awaitsWorker, withoutWaiting, withTurn } from '../records.ts'
import type { SessionRecord } from '../session-record.ts'
import { editFor } from './edits.ts'
import { beginParking, park } from './questions.ts'
import { statusOf } from './status.ts'

/** How long streamed text and output may go unstored, and how long anything else may. */
const STREAM_FLUSH_MS = 200
const EVENT_FLUSH_MS = 10

/** How long a forced run still waits for its store. */
export const STORE_PATIENCE_MS = 1_000

/** Stores one run's events in its session, and passes it the stops and steering prompts that others store there. */
export class TurnRecorder {
  readonly lease: Lease
  readonly #scope: Scope
  #handedOver = false
  /** How many calls have given up their durable questions, and wait for the write that records their start. */
  #answeredStarts = 0
  #timer: { handle: NodeJS.Timeout; ms: number } | undefined

  constructor(lease: Lease, scope: Scope) {
    this.lease = lease
    this.#scope = scope
    const obey = ({ turn }: SessionRecord): void => turn?.stop && scope.stop(turn.stop.mode, turn.stop.cause)
    lease.watch(obey)
    obey(lease.record)
  }

  /** Whether another worker would go on with the turn, were this one to let go. */
  get awaitsWorker(): boolean {
    return awaitsWorker(this.lease.record)
  }

  /** Leaves the turn open for another worker. This run's remaining events are not stored. */
  handOver(): void {
    this.#handedOver = true
    this.lease.edit((record) =>
      withTurn(record, ({ pooled }) => ({
        status: 'busy',
        pooled: pooled && { task: pooled.task, crashes: pooled.crashes },
      })),
    )
  }

  /** Whether the turn has only to wait. It has not if an answer has come meanwhile. */
  async mayPark(): Promise<boolean> {
    // A write that fails ends the run through the lease.
    return (
      (await untilStopped(
        this.#scope,
        beginParking(this.lease).catch(() => true),
      )) !== false
    )
  }

  /** Leaves the turn to wait for answers. This run's remaining events are not stored. */
  park(): void {
    this.#handedOver = true
    park(this.lease)
  }

  /** `changed` is the message that the event changed, and `status` the session's new status, if there is one. */
  record(event: RunEvent, changed: Message | undefined, status?: SessionStatus['type']): void {
    const { lease } = this
    if (this.#handedOver) return
    // A process that shuts down stops only its own run, if the turn can wait or go on elsewhere.
    if (event.type === 'stopping' && this.#scope.stopped?.cause.source === 'shutdown') {
      if (this.#answeredStarts > 0 || lease.record.turn?.questions.some(({ durable }) => durable)) return
      if (this.awaitsWorker) {
        if (statusOf(lease.record).type !== 'busy') this.#recordStatus('busy', event.runId)
        return
      }
    }
    if (event.type === 'run-start') {
      // The start of a pooled turn was logged when it was handed to the pool.
      if (lease.record.turn?.pooled && !lease.record.turn.parked && !event.message) return
      lease.log({ type: 'session.status', status: { type: 'busy' }, runId: event.runId })
    }
    lease.log(event, changed)
    const edit = editFor(event, this.#scope.stopped?.cause)
    if (edit) lease.edit(edit)
    if (status) this.#recordStatus(status, event.runId)
    // Store a stop at once, so that the next prompt does not steer a turn that is ending.
    if (event.type === 'stopping') void this.#flush()
    else this.#flushWithin('offset' in event || event.type === 'tool-update' ? STREAM_FLUSH_MS : EVENT_FLUSH_MS)
  }

  /** Stores everything so far. A failure ends the run through the lease, and a stop ends the wait. */
  async save(scope: Scope = this.#scope): Promise<void> {
    await untilStopped(scope, this.#flush())
  }

  /** Stores the prompt, even after a stop. Returns whether that worked. */
  async savePrompt(): Promise<boolean> {
    return (await withinGrace(this.#scope, this.#flush(), STORE_PATIENCE_MS)) === true
  }

  /** Stores a call's start before it runs, so that after a crash it is never reported as not started. */
  readonly durableStart: Wrapper = async ({ partId, scope }, next) => {
    const asked = this.lease.record.turn?.questions.find(({ durable }) => durable?.partId === partId)
    if (asked) this.#answeredStarts++
    this.lease.edit((record) =>
      withTurn(record, ({ started, questions }) => ({
        started: [...new Set([...started, partId])],
        questions: questions.filter(({ durable }) => durable?.partId !== partId),
      })),
    )
    await this.save(scope)
    if (asked) this.#answeredStarts--
    if (!scope.stopped) return next()
    // The call has not begun after all, so its turn can go on waiting.
    if (asked && this.#scope.stopped?.cause.source === 'shutdown')
      this.lease.edit((record) =>
        withTurn(record, ({ started, questions }) => ({
          started: started.filter((id) => id !== partId),
          questions: [...questions.filter(({ requestId }) => requestId !== asked.requestId), asked],
        })),
      )
    return skipped(scope)
  }

  /** Moves steering prompts into the conversation, in one write so that a stop cannot hand them back as well. */
  async takeSteering(): Promise<Message[]> {
    if (this.#scope.stopped || !this.lease.record.waiting.some(({ state }) => state === 'steer')) return []
    let messages: Message[] = []
    const taking = this.lease.flush((record) => {
      const prompts = record.turn?.stop ? [] : record.waiting.filter(({ state }) => state === 'steer')
      messages = prompts.map(({ id, input }) => ({ ...promptMessage(id, input), steered: true }))
      return { record: withoutWaiting(record, ...prompts.map(({ id }) => id)), messages }
    })
    return (await withinGrace(this.#scope, taking, STORE_PATIENCE_MS)) === GAVE_UP ? [] : messages
  }

  /** Stores the end of the turn and frees the session. Returns false if the run was forced and the store did not answer. */
  async close(): Promise<boolean> {
    clearTimeout(this.#timer?.handle)
    const stored = (await withinGrace(this.#scope, this.lease.release(), STORE_PATIENCE_MS)) !== GAVE_UP
    if (!stored) this.lease.abandon()
    return stored
  }

  #recordStatus(status: SessionStatus['type'], runId: string): void {
    this.lease.log({ type: 'session.status', status: { type: status }, runId })
    this.lease.edit((record) => withTurn(record, () => ({ status })))
  }

  #flush(canWait = false): Promise<boolean> {
    clearTimeout(this.#timer?.handle)
    this.#timer = undefined
    return this.lease.flush(undefined, { canWait }).then(
      () => true,
      () => false,
    )
  }

  #flushWithin(ms: number): void {
    if (this.lease.ending || (this.#timer && this.#timer.ms <= ms)) return
    clearTimeout(this.#timer?.handle)
    this.#timer = { ms, handle: setTimeout(() => this.#flush(ms === STREAM_FLUSH_MS), ms) }
  }
}
