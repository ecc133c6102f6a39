import type { PromptInput } from '../../messages/index.ts'
import { BelayError, BusyError } from '../../messages/index.ts'
import type { SessionRecord, SessionStore } from '../../record/index.ts'
import { isWaiting, withoutWaiting } from '../../record/index.ts'
import { GAVE_UP, untilStopped, withinGrace } from '../../scope/index.ts'
import type { Services } from '../services.ts'
import type { Turns } from '../turns.ts'
import type { PendingRun } from './pending-run.ts'
import { SerialJobs } from './serial-jobs.ts'

/** Waiting prompts are part of the record, which every write of the running turn rewrites, so they are limited. */
const MAX_WAITING = 100
const MAX_WAITING_CHARS = 4_000_000

/** Adds a prompt to those that wait in the session's record. */
export function enqueue(
  store: SessionStore,
  { sessionId, id: runId, messageId: id }: PendingRun,
  input: PromptInput,
  state: 'queue' | 'steer',
): Promise<SessionRecord> {
  return store.update(sessionId, (record) => {
    const waiting = [...withoutWaiting(record, id).waiting, { id, runId, input, state }]
    if (waiting.length > MAX_WAITING || JSON.stringify(waiting).length > MAX_WAITING_CHARS) {
      const limits = `${MAX_WAITING} prompts or ${MAX_WAITING_CHARS / 1e6} MB`
      throw new BelayError('queue-full', `No more than ${limits} may wait. Try again after this turn.`)
    }
    if (record.turn?.messageId === id || isWaiting(record, id)) throw new BusyError(sessionId)
    return { record: { ...record, info: { ...record.info, updatedAt: Date.now() }, waiting } }
  })
}

/** Starts this process's waiting prompts, in order, as their sessions become free. */
export class PromptQueue {
  readonly #services: Services
  readonly #turns: Turns
  readonly #waits = new SerialJobs()

  constructor(services: Services, turns: Turns) {
    this.#services = services
    this.#turns = turns
  }

  hasWaiting(sessionId: string): boolean {
    return this.#waits.has(sessionId)
  }

  /**
   * Starts an enqueued prompt once the session is free, or ends it if it is stopped or leaves the record first.
   * A steering prompt waits too, in case the running turn ends before it can take it.
   */
  async startWhenFree(pending: PendingRun, input: PromptInput): Promise<void> {
    const { records } = this.#services
    const { sessionId, messageId, scope } = pending
    // Starting removes the prompt from the record, which must not look as if someone else had removed it.
    let starting = false
    const onRemoved = (): unknown => starting || scope.stop('graceful', { source: 'user' })
    const unwatch = records.watch(sessionId, (record) => isWaiting(record, messageId) || onRemoved(), onRemoved)
    const takeTurn = async (): Promise<void> => {
      while (!scope.stopped && !pending.started) {
        await records.until(sessionId, scope, (record) => !record.lease && !record.turn)
        if (scope.stopped) return
        starting = true
        await this.#turns.startOrPause(pending, { type: 'queued', input })
        starting = false
        if (!pending.started && !isWaiting(await records.read(sessionId), messageId)) return
      }
    }
    const turnTaken = this.#waits.run(sessionId, takeTurn).finally(unwatch)
    await untilStopped(scope, turnTaken)
    if (starting) await turnTaken
    unwatch()
    if (!pending.started) await this.#giveUp(pending)
  }

  /** A prompt that its sender withdrew is removed. One that was stopped with its session stays, as unsent. */
  async #giveUp(pending: PendingRun): Promise<void> {
    const { store } = this.#services
    const { sessionId, messageId, scope } = pending
    const withdrawn = pending.withdrawn || scope.stopped?.cause.source === 'abort-signal'
    const leaving = store.update(sessionId, (record) => {
      if (withdrawn) return { record: withoutWaiting(record, messageId) }
      const waiting = record.waiting.map((prompt) =>
        prompt.id === messageId ? { ...prompt, state: 'unsent' as const } : prompt,
      )
      return isWaiting(record, messageId) ? { record: { ...record, waiting } } : undefined
    })
    const messages = await withinGrace(
      scope,
      leaving.then(() => (pending.messages === 'all' ? store.messages(sessionId) : [])),
    )
    pending.end(messages === GAVE_UP ? [] : messages)
  }
}
