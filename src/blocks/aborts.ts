/**
 * The controller of each session's current run.
 *
 * @example
 * aborts.get(sessionId)?.abort()
 */
export class AbortRegistry {
  readonly #controllers = new Map<string, AbortController>()

  register(sessionId: string, controller: AbortController): void {
    this.#controllers.set(sessionId, controller)
  }

  unregister(sessionId: string): void {
    this.#controllers.delete(sessionId)
  }

  get(sessionId: string): AbortController | undefined {
    return this.#controllers.get(sessionId)
  }

  /** Forgets the controllers, and aborts none. */
  reset(): void {
    this.#controllers.clear()
  }
}
