import type { Input, Run } from '../../agent/index.ts'
import { toPromptInput } from '../../agent/index.ts'
import type { PromptInput } from '../../messages/index.ts'
import { BelayError, BusyError, checkOneOf, newId, toBelayError } from '../../messages/index.ts'
import { checkId, MessageReader, unlessBusy } from '../../record/index.ts'
import { assertContext } from '../context.ts'
import type { RunIds } from '../follow/observed-run.ts'
import { ObservedRun } from '../follow/observed-run.ts'
import { submitToPool } from '../pool/submit.ts'
import type { Services } from '../services.ts'
import type { Turns } from '../turns.ts'
import { type PromptOptions, type WhenBusy, wantedMessages, warnOfUnknown } from './options.ts'
import type { PendingRun } from './pending-run.ts'
import { enqueue, PromptQueue } from './queue.ts'
import { SerialJobs } from './serial-jobs.ts'

/** Lets prompts into their sessions in the order in which they came: each starts a turn, waits, or is refused. */
export class PromptAdmission {
  readonly #services: Services
  readonly #turns: Turns
  readonly #queue: PromptQueue
  readonly #admissions = new SerialJobs()

  constructor(services: Services, turns: Turns) {
    this.#services = services
    this.#turns = turns
    this.#queue = new PromptQueue(services, turns)
  }

  async submit(sessionId: string, given: Input, options: PromptOptions = {}): Promise<Run> {
    const { id, whenBusy = 'reject', signal, context } = options
    warnOfUnknown(options)
    assertContext(this.#services, context)
    checkOneOf('whenBusy', whenBusy, ['reject', 'queue', 'steer'])
    if (id !== undefined) checkId('The id of a prompt', id)
    const input = toPromptInput(given)
    const pending = this.#turns.register({
      sessionId,
      messageId: id ?? newId('msg'),
      messages: wantedMessages(options),
      signal,
      context,
    })
    const admit = async (): Promise<Run> => {
      const earlier = id === undefined ? undefined : await this.#earlierRun(pending)
      if (earlier) {
        pending.end([])
        return earlier
      }
      const { pool } = this.#services
      if (pool) return submitToPool(this.#services, pool, pending, { input, whenBusy, signal })
      return this.#admit(pending, input, whenBusy)
    }
    return this.inOrder(sessionId, admit).catch((error: unknown) => {
      pending.end([])
      throw error
    })
  }

  async compact(sessionId: string, options: Pick<PromptOptions, 'messages'>): Promise<Run> {
    const { pool } = this.#services
    const pending = this.#turns.register({ sessionId, messageId: newId('msg'), messages: wantedMessages(options) })
    const start = async (): Promise<Run> => {
      if (pool) return submitToPool(this.#services, pool, pending, { whenBusy: 'reject' })
      await this.#turns.start(pending, { type: 'compact' })
      return pending
    }
    return this.inOrder(sessionId, start).finally(() => pending.end([]))
  }

  /** Runs `job` after the prompts so far have been stored or refused, and before any later one. */
  inOrder<T>(sessionId: string, job: () => Promise<T>): Promise<T> {
    return this.#admissions.run(sessionId, job)
  }

  async #admit(pending: PendingRun, input: PromptInput, whenBusy: WhenBusy): Promise<Run> {
    const { sessionId, messages } = pending
    if (!this.#queue.hasWaiting(sessionId))
      await this.#turns.start(pending, { type: 'prompt', input }).catch(unlessBusy)
    if (pending.started) return pending
    if (whenBusy === 'reject') throw new BusyError(sessionId)

    const { turn } = await enqueue(this.#services.store, pending, input, whenBusy)
    this.#queue
      .startWhenFree(pending, input)
      .catch((error: unknown) => pending.end([], toBelayError(error, 'run-failed')))
    // A turn that is being stopped takes no more prompts, so this one will be the next turn.
    return whenBusy === 'steer' && turn && !turn.stop ? this.#find({ sessionId, messages, ...turn }) : pending
  }

  /** The run of an earlier prompt with the same id, if there was one. */
  async #earlierRun({ sessionId, messageId, messages }: PendingRun): Promise<Run | undefined> {
    const { turn, waiting: all } = await this.#services.records.read(sessionId)
    // A prompt that was never sent may be sent again.
    const waiting = all.filter(({ state }) => state !== 'unsent')
    const runId = turn?.messageId === messageId ? turn.runId : waiting.find(({ id }) => id === messageId)?.runId
    if (runId) return this.#find({ sessionId, runId, messageId, messages })
    const stored = await new MessageReader(this.#services.store, sessionId).find(messageId)
    if (stored?.role === 'assistant')
      throw new BelayError('invalid-input', `${messageId} is a reply's id. Use another.`)
    return stored ? this.#find({ sessionId, runId: newId('run'), messageId, messages }) : undefined
  }

  #find(ids: RunIds): Run {
    const local = this.#turns
      .of(ids.sessionId)
      .find(({ id, messages }) => id === ids.runId && messages === ids.messages)
    return local ?? new ObservedRun(this.#services, ids)
  }
}
