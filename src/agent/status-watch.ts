import type { RunEvent, SessionStatus } from '../messages/index.ts'

type Status = SessionStatus['type']

/** Reads a session's status off the events of its run. */
export class RunStatusWatch {
  #status: Status = 'busy'
  #questions = 0

  /** The new status, if the event changes it. */
  changeBy({ type }: RunEvent): Status | undefined {
    if (type === 'permission-asked') this.#questions++
    if (type === 'permission-replied') this.#questions--
    const before = this.#status
    this.#status = this.#after(type)
    return this.#status === before ? undefined : this.#status
  }

  #after(type: RunEvent['type']): Status {
    if (type === 'finish') return 'idle'
    if (type === 'stopping' || this.#status === 'stopping') return 'stopping'
    if (this.#questions > 0) return 'waiting'
    return type === 'retry' ? 'retry' : 'busy'
  }
}
