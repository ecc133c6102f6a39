import { type Input, type Run, toPromptInput } from '../agent/index.ts'
import {
  BelayError,
  BusyError,
  type Cause,
  checkOneOf,
  messageOf,
  newId,
  type PromptInput,
  type StopMode,
  toBelayError,
} from '../messages/index.ts'
import { checkId, isWaiting, type SessionRecord, withoutWaiting } from '../record/index.ts'
import { GAVE_UP, Scope, untilStopped, warn, withinGrace } from '../scope/index.ts'
import { stopPrompt } from './control.ts'
import { handOver } from './hand-over.ts'
import { Lines } from './lines.ts'
import { ObservedRun, type RunIds } from './observed-run.ts'
import { unlessBusy } from './occupancy.ts'
import type { Pool } from './pool.ts'
import type { Services } from './services.ts'
import type { Ticket } from './ticket.ts'
import type { Turns } from './turns.ts'

export interface PromptOptions {
  /** The id of its message. Repeating one starts nothing, and gives the run of the first. */
  id?: string
  /** `reject` throws `BusyError`; `queue` makes it a later turn; `steer` hands it to the running turn. */
  whenBusy?: 'reject' | 'queue' | 'steer'
  /** Forces a stop of its run. */
  signal?: AbortSignal
}

type WhenBusy = NonNullable<PromptOptions['whenBusy']>

/** Waiting prompts are part of the record, which every write of the running turn rewrites. */
const MAX_WAITING = 100
const MAX_WAITING_CHARS = 4_000_000

/** Lets prompts into their sessions in the order in which they came: at once, or after a wait in the store. */
export class Prompts {
  readonly #services: Services
  readonly #turns: Turns
  /** For each session, the last prompt to be admitted, and the last to wait. */
  readonly #admissions = new Lines()
  readonly #waits = new Lines()

  constructor(services: Services, turns: Turns) {
    this.#services = services
    this.#turns = turns
  }

  async submit(sessionId: string, given: Input, { id, whenBusy = 'reject', signal }: PromptOptions = {}): Promise<Run> {
    checkOneOf('whenBusy', whenBusy, ['reject', 'queue', 'steer'])
    if (id !== undefined) checkId('The id of a prompt', id)
    const input = toPromptInput(given)
    const ticket = this.#turns.issue(sessionId, id ?? newId('msg'), signal)
    const admit = async (): Promise<Run> => {
      const first = id === undefined ? undefined : await this.#earlier(ticket)
      if (first) ticket.end([])
      const { pool } = this.#services
      return (
        first ??
        (await (pool ? this.#admitToPool(pool, ticket, input, whenBusy, signal) : this.#admit(ticket, input, whenBusy)))
      )
    }
    return this.#admissions.join(sessionId, admit).catch((error: unknown) => {
      ticket.end([])
      throw error
    })
  }

  async compact(sessionId: string): Promise<Run> {
    const { pool } = this.#services
    const ticket = this.#turns.issue(sessionId, newId('msg'))
    const start = async (): Promise<Run> => {
      if (pool) return this.#admitToPool(pool, ticket, undefined, 'reject')
      await this.#turns.start(ticket, { type: 'compact' })
      return ticket
    }
    return this.inOrder(sessionId, start).finally(() => ticket.end([]))
  }

  /** Runs `job` after the prompts so far have been stored or refused, and before any later one. */
  inOrder<T>(sessionId: string, job: () => Promise<T>): Promise<T> {
    return this.#admissions.join(sessionId, job)
  }

  /** The run that a repeated id belongs to. */
  async #earlier(ticket: Ticket): Promise<Run | undefined> {
    const { sessionId, messageId } = ticket
    const { turn, waiting: all } = await this.#services.occupancy.read(sessionId)
    // One that was never sent may be sent again.
    const waiting = all.filter(({ state }) => state !== 'unsent')
    const runId = turn?.messageId === messageId ? turn.runId : waiting.find(({ id }) => id === messageId)?.runId
    if (runId) return this.#find({ sessionId, runId, messageId })
    const stored = (await this.#services.store.messages(sessionId)).find(({ id }) => id === messageId)
    if (stored?.role === 'assistant')
      throw new BelayError('invalid-input', `${messageId} is a reply's id. Use another.`)
    return stored ? this.#find({ sessionId, runId: newId('run'), messageId }) : undefined
  }

  async #admit(ticket: Ticket, input: PromptInput, whenBusy: WhenBusy): Promise<Run> {
    const { sessionId } = ticket
    if (!this.#waits.has(sessionId)) await this.#turns.start(ticket, { type: 'prompt', input }).catch(unlessBusy)
    if (ticket.started) return ticket
    if (whenBusy === 'reject') throw new BusyError(sessionId)

    const { turn } = await this.#enqueue(ticket, input, whenBusy)
    void this.#wait(ticket, input).catch((error: unknown) => ticket.end([], toBelayError(error, 'run-failed')))
    // A turn that is being stopped takes no more prompts, so this one will be the next turn.
    return whenBusy === 'steer' && turn && !turn.stop ? this.#find({ sessionId, ...turn }) : ticket
  }

  /** A worker runs it, so all that is left here is a view of the run. Without input, it is a compaction. */
  async #admitToPool(
    pool: Pool,
    ticket: Ticket,
    input: PromptInput | undefined,
    whenBusy: WhenBusy,
    signal?: AbortSignal,
  ): Promise<Run> {
    const { sessionId, id: runId, messageId } = ticket
    const begun = await handOver(this.#services, ticket, input).catch(unlessBusy)
    const waiting = begun || !input || whenBusy === 'reject' ? undefined : await this.#enqueue(ticket, input, whenBusy)
    const record = begun ?? waiting
    if (!record) throw new BusyError(sessionId)
    const own = this.#observe({ sessionId, runId, messageId, after: begun ? record.log.start : record.log.last })
    await pool.wake(record.info).catch(async (error: unknown) => {
      own.stop('force', { source: 'shutdown', reason: messageOf(error) })
      await own.result
      throw error
    })
    if (signal) {
      const scope = new Scope({ signal })
      scope.onStop(({ cause }) => own.stop('force', cause))
      void own.result.then(() => scope.close())
    }
    ticket.end([])
    const steered = whenBusy === 'steer' && waiting?.turn
    return steered && !steered.stop ? this.#observe({ sessionId, ...steered }) : own
  }

  #enqueue(ticket: Ticket, input: PromptInput, state: 'queue' | 'steer'): Promise<SessionRecord> {
    const { sessionId, id: runId, messageId: id } = ticket
    return this.#services.store.update(sessionId, (record) => {
      const waiting = [...withoutWaiting(record, id).waiting, { id, runId, input, state }]
      if (waiting.length > MAX_WAITING || JSON.stringify(waiting).length > MAX_WAITING_CHARS) {
        const limits = `${MAX_WAITING} prompts or ${MAX_WAITING_CHARS / 1e6} MB`
        throw new BelayError('queue-full', `No more than ${limits} may wait. Try again after this turn.`)
      }
      if (record.turn?.messageId === id || isWaiting(record, id)) throw new BusyError(sessionId)
      return { record: { ...record, info: { ...record.info, updatedAt: Date.now() }, waiting } }
    })
  }

  /** A steering prompt waits too, in case the running turn ends before it can take it. */
  async #wait(ticket: Ticket, input: PromptInput): Promise<void> {
    const { occupancy, store } = this.#services
    const { sessionId, scope } = ticket
    let claiming = false
    const takenAway = (): unknown => claiming || scope.stop('graceful', { source: 'user' })
    const unwatch = occupancy.watch(
      sessionId,
      (record) => isWaiting(record, ticket.messageId) || takenAway(),
      takenAway,
    )
    const takeTurn = async (): Promise<void> => {
      while (!scope.stopped && !ticket.started) {
        await occupancy.until(sessionId, scope, (record) => !record.lease && !record.turn)
        if (scope.stopped) return
        claiming = true
        await this.#turns.start(ticket, { type: 'waited', input }).catch(unlessBusy)
        claiming = false
        if (!ticket.started && !isWaiting(await occupancy.read(sessionId), ticket.messageId)) return
      }
    }
    const turnTaken = this.#waits.join(sessionId, takeTurn).finally(unwatch)
    await untilStopped(scope, turnTaken)
    if (claiming) await turnTaken
    unwatch()
    if (ticket.started) return

    const byItself = ticket.withdrawn || scope.stopped?.cause.source === 'abort-signal'
    const leaving = store.update(sessionId, (record) => {
      if (byItself) return { record: withoutWaiting(record, ticket.messageId) }
      const waiting = record.waiting.map((prompt) =>
        prompt.id === ticket.messageId ? { ...prompt, state: 'unsent' as const } : prompt,
      )
      return isWaiting(record, ticket.messageId) ? { record: { ...record, waiting } } : undefined
    })
    const messages = await withinGrace(
      scope,
      leaving.then(() => store.messages(sessionId)),
    )
    ticket.end(messages === GAVE_UP ? [] : messages)
  }

  #find(ids: RunIds): Run {
    return this.#turns.of(ids.sessionId).find(({ id }) => id === ids.runId) ?? this.#observe(ids)
  }

  #observe(ids: RunIds): Run {
    const stop = (mode: StopMode, cause: Cause = { source: 'user' }): void =>
      void stopPrompt(this.#services.store, ids.sessionId, ids.messageId, { mode, cause, told: [] }).catch(
        (error: unknown) => warn('Stopping a run', error),
      )
    return new ObservedRun(this.#services, ids, stop)
  }
}
