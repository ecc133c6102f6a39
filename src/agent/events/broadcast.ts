import type { AgentEvent, RunEvent, SessionStatus } from '../../messages/index.ts'
import { guarded } from '../../scope/index.ts'
import type { Ports } from '../ports.ts'

/** Tells the publishers and the status tracker what a run does. */
export class Broadcast {
  readonly #ports: Ports
  readonly #sessionId: string
  readonly #queue: AgentEvent[] = []
  /** False under a runner or a runtime, which has set `busy` already and will set `idle`. */
  #ownsStatus = false
  #muted = false
  #latest: SessionStatus['type'] | undefined

  constructor(ports: Ports, sessionId: string) {
    this.#ports = ports
    this.#sessionId = sessionId
  }

  /** Sends nothing from here on. */
  mute(): void {
    this.#muted = true
  }

  /** `status` is the session's new status, if the event changed it. */
  send(event: RunEvent, status: SessionStatus['type'] | undefined): void {
    if (this.#muted) return
    if (status) this.#latest = status
    if (event.type === 'run-start') this.#claimStatus(event.runId)
    this.publish(event)
    // A publisher may have stopped the run meanwhile, and an older status must not replace that one.
    if (!status || status !== this.#latest || (status === 'idle' && !this.#ownsStatus)) return
    if (this.#tracked() !== 'idle') this.#setStatus(status, event.runId)
  }

  #claimStatus(runId: string): void {
    this.#ownsStatus = this.#tracked() === 'idle'
    if (this.#ownsStatus) this.#setStatus('busy', runId)
  }

  #tracked(): SessionStatus['type'] | undefined {
    return guarded('The status tracker', () => this.#ports.statusTracker?.get(this.#sessionId).type)
  }

  #setStatus(type: SessionStatus['type'], runId: string): void {
    const tracker = this.#ports.statusTracker
    if (!tracker) return
    guarded('The status tracker', () => tracker.set(this.#sessionId, { type }))
    this.publish({ type: 'session.status', status: { type }, runId })
  }

  /** A publisher may stop the run, which is an event too. Queueing keeps the order the same for all of them. */
  publish(event: AgentEvent): void {
    const publishers = this.#ports.eventPublishers
    if (!publishers || this.#muted || this.#queue.push(event) > 1) return
    for (const event of this.#queue) {
      for (const publisher of publishers) {
        guarded('An event publisher', () => publisher.publish({ sessionId: this.#sessionId, event }))
      }
    }
    this.#queue.length = 0
  }
}
