// Derives a session's status: from its run's events while they happen, and from its record for any other reader.
// Elsewhere a session only becomes `busy` when it is taken, and `idle` when it is released.
import type { RunEvent, SessionStatus } from '../../messages/index.ts'
import type { SessionRecord } from '../session-record.ts'

type Status = SessionStatus['type']

export function statusOf({ turn, lease }: SessionRecord): SessionStatus {
  return { type: turn?.status ?? (lease ? 'busy' : 'idle') }
}

/** Follows the events of one run, which starts out `busy`. */
export class StatusOfRun {
  #status: Status = 'busy'
  readonly #openQuestions = new Set<string>()

  /** Returns the new status if the event changes it. */
  after(event: RunEvent): Status | undefined {
    const { type } = event
    if (type === 'finish') return 'idle'
    if (type === 'permission-asked') this.#openQuestions.add(event.requestId)
    if (type === 'permission-replied') this.#openQuestions.delete(event.requestId)
    const before = this.#status
    if (type === 'stopping' || before === 'stopping') this.#status = 'stopping'
    else if (this.#openQuestions.size > 0) this.#status = 'waiting'
    else this.#status = type === 'retry' ? 'retry' : 'busy'
    return this.#status === before ? undefined : this.#status
  }
}
