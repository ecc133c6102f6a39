/** A value that outlasts a reload. Each tab has its own, so no tab overwrites what was typed in another. */
export class TabValue<T> {
  /** False while the browser has no room for the value, which then lasts only until a reload. */
  isSaved = true
  readonly #key: string
  readonly #listeners = new Set<() => void>()
  #value: T

  constructor(key: string, initial: T) {
    const stored = sessionStorage.getItem(key)
    this.#key = key
    this.#value = stored === null ? initial : JSON.parse(stored)
  }

  readonly get = (): T => this.#value

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  /** The value is stored before this returns, so the caller may give up any other copy. */
  update(changes: Partial<T>): void {
    this.#value = { ...this.#value, ...changes }
    try {
      sessionStorage.setItem(this.#key, JSON.stringify(this.#value))
      this.isSaved = true
    } catch {
      this.isSaved = false
    }
    for (const listener of this.#listeners) listener()
  }
}
