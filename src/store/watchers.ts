import type { SessionRecord } from '../record/index.ts'
import { detached, guarded } from '../scope/index.ts'

export type Listener = (record: SessionRecord | undefined) => void

/** Starts whatever notices other processes' writes, and keeps this one alive. Returns the way to stop it. */
export type Source = () => () => void

/** Who watches which session. The source runs only while there is someone. */
export class Watchers {
  readonly #bySession = new Map<string, Set<{ listener: Listener }>>()
  readonly #source: Source
  #stopSource: (() => void) | undefined

  constructor(source: Source) {
    this.#source = source
  }

  add(sessionId: string, listener: Listener): () => void {
    this.#stopSource ??= detached(this.#source)
    const watcher = { listener }
    const watchers = this.#bySession.get(sessionId) ?? new Set()
    this.#bySession.set(sessionId, watchers.add(watcher))
    return () => {
      if (!watchers.delete(watcher) || watchers.size > 0) return
      this.#bySession.delete(sessionId)
      if (this.#bySession.size === 0) this.clear()
    }
  }

  has(sessionId: string): boolean {
    return this.#bySession.has(sessionId)
  }

  sessionIds(): string[] {
    return [...this.#bySession.keys()]
  }

  /** `json` is the record, or nothing for a deleted session. */
  notify(sessionId: string, json: string | undefined): void {
    const watchers = this.#bySession.get(sessionId)
    if (!watchers) return
    // Not at once: if one listener wrote, the next would hear the two writes in the wrong order.
    queueMicrotask(() => {
      for (const { listener } of watchers) {
        guarded('A session watcher', () => listener(json === undefined ? undefined : JSON.parse(json)))
      }
    })
  }

  clear(): void {
    for (const watchers of this.#bySession.values()) watchers.clear()
    this.#bySession.clear()
    this.#stopSource?.()
    this.#stopSource = undefined
  }
}
