import type { EventPublisher, StatusTracker } from '../agent/index.ts'
import type { AbortRegistry } from './aborts.ts'
import type { RunnerObserver } from './runners.ts'

/** Keeps a run's controller in the registry for as long as it runs. */
export class AbortRunnerObserver implements RunnerObserver {
  readonly #aborts: Pick<AbortRegistry, 'register' | 'unregister'>

  constructor(aborts: Pick<AbortRegistry, 'register' | 'unregister'>) {
    this.#aborts = aborts
  }

  onStart(sessionId: string, controller: AbortController): void {
    this.#aborts.register(sessionId, controller)
  }

  onEnd(sessionId: string): void {
    this.#aborts.unregister(sessionId)
  }
}

export interface StatusRunnerObserverOptions {
  statuses: StatusTracker
  eventPublisher?: EventPublisher
}

/** Sets a session `busy` and `idle`, and publishes each as `session.status`. */
export class StatusRunnerObserver implements RunnerObserver {
  readonly #options: StatusRunnerObserverOptions

  constructor(options: StatusRunnerObserverOptions) {
    this.#options = options
  }

  onStart(sessionId: string): unknown {
    return this.#set(sessionId, 'busy')
  }

  onEnd(sessionId: string): unknown {
    return this.#set(sessionId, 'idle')
  }

  /** Returns what the publisher does, so that the lifecycle sees a rejection. */
  #set(sessionId: string, type: 'busy' | 'idle'): unknown {
    this.#options.statuses.set(sessionId, { type })
    return this.#options.eventPublisher?.publish({ sessionId, event: { type: 'session.status', status: { type } } })
  }
}
