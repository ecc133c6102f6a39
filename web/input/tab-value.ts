import { type BySession, SpareCopies } from './spare-copies.ts'

/**
 * A value that outlasts a reload. Each tab has its own, so no tab overwrites what was typed in another. The parts of it
 * that `toSpare` picks also outlast the tab.
 */
export class TabValue<T, Spare> {
  /** False while the browser has no room for the value, which then lasts only as long as the page. */
  isSaved = true
  readonly spares: SpareCopies<Spare>
  readonly #key: string
  readonly #toSpare: (value: T) => BySession<Spare>
  readonly #listeners = new Set<() => void>()
  #value: T

  constructor(name: string, initial: T, toSpare: (value: T) => BySession<Spare>) {
    this.#key = `belay.${name}`
    this.#toSpare = toSpare
    this.spares = new SpareCopies(name)
    const stored = sessionStorage.getItem(this.#key)
    this.#value = stored === null ? initial : JSON.parse(stored)
    this.#save()
  }

  readonly get = (): T => this.#value

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  /** The value is stored before this returns, so the caller may give up any other copy. */
  update(changes: Partial<T>): void {
    this.#value = { ...this.#value, ...changes }
    this.#save()
    for (const listener of this.#listeners) listener()
  }

  #save(): void {
    try {
      sessionStorage.setItem(this.#key, JSON.stringify(this.#value))
      this.spares.write(this.#toSpare(this.#value))
      this.isSaved = true
    } catch {
      this.isSaved = false
    }
  }
}
