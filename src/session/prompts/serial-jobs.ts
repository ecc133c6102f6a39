/** Runs the jobs of each key one after another. Jobs of different keys never wait for each other. */
export class SerialJobs {
  readonly #last = new Map<string, Promise<unknown>>()

  has(key: string): boolean {
    return this.#last.has(key)
  }

  run<T>(key: string, job: () => Promise<T>): Promise<T> {
    const leave = (): unknown => this.#last.get(key) === last && this.#last.delete(key)
    const done = (this.#last.get(key) ?? Promise.resolve()).then(job).finally(leave)
    const last = done.catch(() => {})
    this.#last.set(key, last)
    return done
  }
}
