import { appendOutput, type RunEvent } from '../../messages/index.ts'

/** How many of a call's updates may wait unmerged. Past that, each replaces the one before. */
const MAX_WAITING_UPDATES = 1_000

/** Events that wait for a reader. Deltas and output are merged, so its size follows the content and not the chunks. */
export class Backlog {
  #events: RunEvent[] = []
  #head = 0
  /** Calls run side by side, so their updates interleave. This holds each call's last index and its count. */
  #updates: Map<string, { index: number; count: number }> | undefined
  /** The last event, if it is a merged delta. Nobody else has it, so it can grow in place. */
  #growing: Extract<RunEvent, { offset: number }> | undefined

  push(event: RunEvent): void {
    if ('offset' in event && event.partId === this.#growing?.partId) {
      this.#growing.text += event.text
      return
    }
    this.#growing = undefined
    const source = event.type === 'tool-update' ? sourceOf(event) : undefined
    const updates = source ? this.#updates?.get(source) : undefined
    const index = updates?.index ?? this.#events.length - 1
    const waiting = index >= this.#head ? this.#events[index] : undefined
    const count = (waiting && updates?.count) || 0
    const merged = waiting && (merge(waiting, event) ?? (count >= MAX_WAITING_UPDATES ? event : undefined))
    if (merged) {
      this.#events[index] = merged
      if ('offset' in merged) this.#growing = merged
      return
    }
    if (source)
      this.#updates = (this.#updates ?? new Map()).set(source, { index: this.#events.length, count: count + 1 })
    this.#events.push(event)
  }

  shift(): RunEvent | undefined {
    const event = this.#events[this.#head++]
    if (this.#head >= this.#events.length) {
      this.#events = []
      this.#head = 0
      this.#growing = undefined
      this.#updates = undefined
    }
    return event
  }

  copy(): Backlog {
    this.#growing = undefined
    const copy = new Backlog()
    for (const event of this.#events.slice(this.#head)) copy.push(event)
    return copy
  }
}

/** The part that a delta or an update streams into, however deep in sub-agents. */
function sourceOf(event: RunEvent): string | undefined {
  if (event.type === 'tool-update') return event.subAgent ? sourceOf(event.progress) : event.partId
  return 'offset' in event ? event.partId : undefined
}

/** Joins two consecutive events into one, if they stream into the same part. */
function merge(a: RunEvent, b: RunEvent): RunEvent | undefined {
  if (!('partId' in a && 'partId' in b) || a.partId !== b.partId) return undefined
  if ('offset' in a && 'offset' in b) return { ...a, text: a.text + b.text }
  if (a.type !== 'tool-update' || b.type !== 'tool-update') return undefined
  if (a.subAgent || b.subAgent) {
    const progress = a.subAgent && b.subAgent && merge(a.progress, b.progress)
    return progress ? { ...a, progress } : undefined
  }
  if (typeof a.progress !== 'string' || typeof b.progress !== 'string') return undefined
  return { ...a, progress: appendOutput(a.progress, b.progress) }
}
