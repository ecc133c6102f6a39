import type { SessionRecord } from '../record/index.ts'
import { detached, guarded } from '../scope/index.ts'
import { recordFromJson } from './long-lists.ts'

export type Listener = (record: SessionRecord | undefined) => void

/** Starts watching for other processes' writes, and keeps this process alive. Returns a function that stops it. */
export type Source = () => () => void

/** The listeners of each session. The source runs only while there is at least one. */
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
    // Notify in a microtask. Otherwise, if one listener wrote, the next would get the two writes in the wrong order.
    queueMicrotask(() => {
      for (const { listener } of watchers) {
        guarded('A session watcher', () => listener(json === undefined ? undefined : recordFromJson(json)))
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
