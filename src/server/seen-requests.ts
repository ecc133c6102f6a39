/** A repeat follows its request within seconds, so only the latest ids are kept. */
const MAX_IDS = 10_000

/** Remembers the ids of requests with their answers, so that a repeated one is not carried out again. */
export class SeenRequests<Answer> {
  readonly #answers = new Map<string, Promise<Answer>>()

  /** A repeat gets the answer of the first request, so answers should be small. One that failed may be repeated. */
  once(key: string, carryOut: () => Promise<Answer>): Promise<Answer> {
    const earlier = this.#answers.get(key)
    if (earlier) return earlier
    const answer = carryOut()
    answer.catch(() => this.#answers.delete(key))
    this.#answers.set(key, answer)
    for (const oldest of this.#answers.keys()) {
      if (this.#answers.size <= MAX_IDS) break
      this.#answers.delete(oldest)
    }
    return answer
  }
}
