/** A repeat follows its request within seconds, so only the latest ids are kept. */
const MAX_IDS = 10_000

/** Remembers the ids of requests, so that a repeated one is not carried out again. */
export class SeenRequests {
  readonly #seen = new Map<string, Promise<unknown>>()

  /** Resolves with nothing for a repeat, once the first request has been carried out. One that failed may be repeated. */
  async once<Answer>(key: string, carryOut: () => Promise<Answer>): Promise<Answer | undefined> {
    const earlier = this.#seen.get(key)
    if (earlier) return earlier.then(() => undefined)
    const answer = carryOut()
    const done = answer.then(() => {})
    done.catch(() => this.#seen.delete(key))
    this.#seen.set(key, done)
    for (const oldest of this.#seen.keys()) {
      if (this.#seen.size <= MAX_IDS) break
      this.#seen.delete(oldest)
    }
    return answer
  }
}
