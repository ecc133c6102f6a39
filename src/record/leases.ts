import type { SessionStatus } from '../messages/index.ts'
import { BusyError } from '../messages/index.ts'
import { addTo, detached } from '../scope/index.ts'
import type { Lease } from './lease.ts'
import { isParked } from './records.ts'
import type { LoggedEvent, SessionStore } from './store.ts'
import type { TakeOptions } from './take-session.ts'
import { takeSession, unlessBusy } from './take-session.ts'

export interface LeasesOptions extends Pick<TakeOptions, 'leaseMs' | 'isWorker' | 'recoverWorkspace'> {
  store: SessionStore
  /** Is called as this process takes a session, and again once it has let go. */
  onStatus(sessionId: string, status: SessionStatus): void
}

/** A parked turn's session can be held only to `resume` that turn. */
type Purpose = 'work' | 'resume' | 'recover'

/** One attempt by this process to hold a session. It has no `lease` until the store has granted one. */
interface Hold {
  lease?: Lease
  /** It only recovers from a crash, so others wait for it and are not refused. */
  recoveryOnly: boolean
  released: Promise<void>
}

/** The leases that one runtime holds, or is taking. */
export class Leases {
  readonly #options: LeasesOptions
  readonly #holds = new Map<string, Hold>()
  readonly #listeners = new Map<string, Set<(event: LoggedEvent) => void>>()

  constructor(options: LeasesOptions) {
    this.#options = options
  }

  /** Runs `work` under the session's lease. Rejects with `BusyError` if any process has it. */
  hold<T>(id: string, work: (lease: Lease) => Promise<T>, purpose: Purpose = 'work'): Promise<T> {
    return this.#hold(id, purpose, work)
  }

  /** Recovers a session whose holder has died, unless someone else is about to. */
  async recover(id: string): Promise<void> {
    await this.#hold(id, 'recover', async () => {}).catch(unlessBusy)
  }

  isRecovering(id: string): boolean {
    return this.#holds.get(id)?.recoveryOnly ?? false
  }

  /** The lease that this runtime has on the session, if any. */
  of(id: string): Lease | undefined {
    return this.#holds.get(id)?.lease
  }

  /** Waits out a recovery, or a lease that is being released. It does not wait for a running turn. */
  async settled(id: string): Promise<void> {
    while (this.#isAboutToEnd(id)) await this.released(id)
  }

  /** Resolves when this runtime has let go of the session, or without an id, of all that it has now. */
  async released(id?: string): Promise<void> {
    const holds = id === undefined ? [...this.#holds.values()] : [this.#holds.get(id)]
    await Promise.all(holds.map((hold) => hold?.released))
  }

  /** Calls `listener` with each event that this runtime logs, before it is stored. Returns the unsubscribe function. */
  listen(id: string, listener: (event: LoggedEvent) => void): () => void {
    return addTo(this.#listeners, id, listener)
  }

  async #hold<T>(id: string, purpose: Purpose, work: (lease: Lease) => Promise<T>): Promise<T> {
    const { store, leaseMs, isWorker, onStatus } = this.#options
    // A listener that prompts on `finish` comes a moment before the lease is released.
    while (this.#isAboutToEnd(id)) await this.released(id)
    // There is no need to ask the store for a lease that this runtime has, or whose last run is still winding down.
    if (this.#holds.has(id)) throw new BusyError(id)
    const [recoveryOnly, resumes] = [purpose === 'recover', purpose === 'resume']
    let markReleased = (): void => {}
    const hold: Hold = { recoveryOnly, released: new Promise((resolve) => (markReleased = resolve)) }
    this.#holds.set(id, hold)
    const onLog = (event: LoggedEvent): void => this.#listeners.get(id)?.forEach((listener) => void listener(event))
    const recoverWorkspace = (lease: Lease): Promise<void> => {
      hold.lease = lease
      onStatus(id, { type: 'busy' })
      return this.#options.recoverWorkspace(lease)
    }
    try {
      // A tool may prompt another session, and that turn must not become the tool's sub-agent.
      return await detached(() =>
        takeSession(store, id, { leaseMs, isWorker, resumes, onLog, recoverWorkspace }).then(work),
      )
    } finally {
      // The work has flushed what it must keep, and a lease that cannot be released expires.
      await hold.lease?.release().catch(() => {})
      if (hold.lease) onStatus(id, { type: isParked(hold.lease.record) ? 'waiting' : 'idle' })
      this.#holds.delete(id)
      markReleased()
    }
  }

  #isAboutToEnd(id: string): boolean {
    const hold = this.#holds.get(id)
    return hold !== undefined && (hold.recoveryOnly || hold.lease?.ending === true)
  }
}
