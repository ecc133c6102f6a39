import { skipped, type Wrapper } from '../executor/index.ts'
import { type Message, type RunEvent, strongerStop, textOf } from '../messages/index.ts'
import type { Lease, SessionRecord } from '../record/index.ts'
import { awaitsWorker, newTurn, withoutWaiting, withTurn, withUnsent } from '../record/index.ts'
import { GAVE_UP, type Scope, untilStopped, withinGrace } from '../scope/index.ts'
import { userMessage } from './input.ts'
import { RunStatusWatch } from './status-watch.ts'

/** How long streamed text and output may go unstored, and how long anything else may. */
const STREAM_FLUSH_MS = 200
const EVENT_FLUSH_MS = 10

/** How long a forced run still waits for its store. */
export const STORE_PATIENCE_MS = 1_000

const TITLE_LENGTH = 80

/** Writes one run into its session, and brings it the stops and prompts that others leave there. */
export class Recorder {
  readonly lease: Lease
  readonly #scope: Scope
  readonly #status = new RunStatusWatch()
  #handedOver = false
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

  /** Leaves the turn open. To the session, this run's end is then no event at all. */
  handOver(): void {
    this.#handedOver = true
    this.lease.edit((record) =>
      withTurn(record, ({ pooled }) => ({
        status: 'busy',
        pooled: pooled && { task: pooled.task, crashes: pooled.crashes },
      })),
    )
  }

  note(event: RunEvent, changed: Message | undefined): void {
    const { lease } = this
    if (this.#handedOver) return
    if (event.type === 'stopping' && this.#scope.stopped?.cause.source === 'shutdown' && this.awaitsWorker) return
    if (event.type === 'run-start') {
      // The session has heard of this turn's start already.
      if (lease.record.turn?.pooled && !event.message) return
      lease.log({ type: 'session.status', status: { type: 'busy' }, runId: event.runId })
    }
    lease.log(event, changed)
    const edit = this.#editFor(event)
    if (edit) lease.edit(edit)
    const status = this.#status.changeBy(event)
    if (status) {
      lease.log({ type: 'session.status', status: { type: status }, runId: event.runId })
      lease.edit((record) => withTurn(record, () => ({ status })))
    }
    // Whoever prompts next must find the stop on record.
    if (event.type === 'stopping') void this.#flush()
    else this.#flushWithin('offset' in event || event.type === 'tool-update' ? STREAM_FLUSH_MS : EVENT_FLUSH_MS)
  }

  /** Stores everything so far. A failure ends the run through the lease, and a stop ends the wait. */
  async save(scope: Scope = this.#scope): Promise<void> {
    await untilStopped(scope, this.#flush())
  }

  /** Stores the prompt, which a stop must not cut short. Tells whether that worked. */
  async accept(): Promise<boolean> {
    return (await withinGrace(this.#scope, this.#flush(), STORE_PATIENCE_MS)) === true
  }

  /** A call is on record before it starts, so that after a crash nobody is told that it never ran. */
  readonly durableStart: Wrapper = async ({ partId, scope }, next) => {
    this.lease.edit((record) => withTurn(record, ({ started }) => ({ started: [...new Set([...started, partId])] })))
    await this.save(scope)
    return scope.stopped ? skipped(scope) : next()
  }

  /** Moves steering prompts into the conversation, in one write so that a stop cannot hand them back as well. */
  async takeSteering(): Promise<Message[]> {
    if (this.#scope.stopped || !this.lease.record.waiting.some(({ state }) => state === 'steer')) return []
    let messages: Message[] = []
    const taking = this.lease.flush((record) => {
      const prompts = record.turn?.stop ? [] : record.waiting.filter(({ state }) => state === 'steer')
      messages = prompts.map(({ id, input }) => ({ ...userMessage(id, input), steered: true }))
      return { record: withoutWaiting(record, ...prompts.map(({ id }) => id)), messages }
    })
    return (await withinGrace(this.#scope, taking, STORE_PATIENCE_MS)) === GAVE_UP ? [] : messages
  }

  /** Stores the end of the turn and frees the session. False if the store would not answer a forced run. */
  async close(): Promise<boolean> {
    clearTimeout(this.#timer?.handle)
    const stored = (await withinGrace(this.#scope, this.lease.release(), STORE_PATIENCE_MS)) !== GAVE_UP
    if (!stored) this.lease.abandon()
    return stored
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

  #editFor(event: RunEvent): ((record: SessionRecord) => SessionRecord) | undefined {
    switch (event.type) {
      case 'run-start':
        return (record) => {
          const title = record.info.title || (event.message ? titleOf(event.message) : '')
          const turn = record.turn ?? newTurn(event.runId, event.messageId)
          return {
            ...withoutWaiting(record, event.messageId),
            turn,
            info: { ...record.info, title, updatedAt: Date.now() },
          }
        }
      case 'step-finish':
        return (record) => withTurn(record, () => ({ started: [] }))
      case 'permission-asked': {
        const { type: _, runId: __, ...question } = event
        return (record) =>
          withTurn(record, ({ questions }) =>
            questions.some(({ requestId }) => requestId === event.requestId)
              ? {}
              : { questions: [...questions, question] },
          )
      }
      case 'permission-replied':
        return (record) =>
          withTurn(record, ({ questions }) => ({
            questions: questions.filter(({ requestId }) => requestId !== event.requestId),
          }))
      case 'stopping': {
        const cause = this.#scope.stopped?.cause ?? { source: 'user' }
        // Prompts that come after the first stop were sent in the knowledge of it, and still run.
        return (record) =>
          withTurn(record.turn?.stop ? record : withUnsent(record), ({ stop }) => ({
            stop: { mode: strongerStop(event.mode, stop?.mode), cause: stop?.cause ?? cause },
          }))
      }
      case 'finish':
        return ({ turn: _, ...record }) => ({ ...record, info: { ...record.info, updatedAt: Date.now() } })
      default:
        return undefined
    }
  }
}

function titleOf(prompt: Message): string {
  const start = textOf(prompt)
    .trimStart()
    .slice(0, 4 * TITLE_LENGTH)
  return [...start.replace(/\s+/g, ' ').trim()].slice(0, TITLE_LENGTH).join('')
}
