import type { Input, Run } from '../../agent/index.ts'
import { toPromptInput } from '../../agent/index.ts'
import type { PromptInput } from '../../messages/index.ts'
import { BelayError, BusyError, checkOneOf, newId, toBelayError } from '../../messages/index.ts'
import { checkId, unlessBusy } from '../../record/index.ts'
import type { RunIds } from '../follow/observed-run.ts'
import { ObservedRun } from '../follow/observed-run.ts'
import { submitToPool } from '../pool/submit.ts'
import type { Services } from '../services.ts'
import type { Turns } from '../turns.ts'
import type { PromptOptions, WhenBusy } from './options.ts'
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

  async submit(sessionId: string, given: Input, { id, whenBusy = 'reject', signal }: PromptOptions = {}): Promise<Run> {
    checkOneOf('whenBusy', whenBusy, ['reject', 'queue', 'steer'])
    if (id !== undefined) checkId('The id of a prompt', id)
    const input = toPromptInput(given)
    const pending = this.#turns.register(sessionId, id ?? newId('msg'), signal)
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

  async compact(sessionId: string): Promise<Run> {
    const { pool } = this.#services
    const pending = this.#turns.register(sessionId, newId('msg'))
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
    const { sessionId } = pending
    if (!this.#queue.hasWaiting(sessionId))
      await this.#turns.start(pending, { type: 'prompt', input }).catch(unlessBusy)
    if (pending.started) return pending
    if (whenBusy === 'reject') throw new BusyError(sessionId)

    const { turn } = await enqueue(this.#services.store, pending, input, whenBusy)
    this.#queue
      .startWhenFree(pending, input)
      .catch((error: unknown) => pending.end([], toBelayError(error, 'run-failed')))
    // A turn that is being stopped takes no more prompts, so this one will be the next turn.
    return whenBusy === 'steer' && turn && !turn.stop ? this.#find({ sessionId, ...turn }) : pending
  }

  /** The run of an earlier prompt with the same id, if there was one. */
  async #earlierRun({ sessionId, messageId }: PendingRun): Promise<Run | undefined> {
    const { turn, waiting: all } = await this.#services.records.read(sessionId)
    // A prompt that was never sent may be sent again.
    const waiting = all.filter(({ state }) => state !== 'unsent')
    const runId = turn?.messageId === messageId ? turn.runId : waiting.find(({ id }) => id === messageId)?.runId
    if (runId) return this.#find({ sessionId, runId, messageId })
    const stored = (await this.#services.store.messages(sessionId)).find(({ id }) => id === messageId)
    if (stored?.role === 'assistant')
      throw new BelayError('invalid-input', `${messageId} is a reply's id. Use another.`)
    return stored ? this.#find({ sessionId, runId: newId('run'), messageId }) : undefined
  }

  #find(ids: RunIds): Run {
    return this.#turns.of(ids.sessionId).find(({ id }) => id === ids.runId) ?? new ObservedRun(this.#services, ids)
  }
}
