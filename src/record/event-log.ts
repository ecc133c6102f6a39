import type { AgentEvent } from '../messages/index.ts'
import type { SessionRecord } from './session-record.ts'
import type { LoggedEvent } from './store.ts'

/** Each lease numbers its events from its epoch times this, so no id is used twice, even for events lost in a crash. */
const IDS_PER_EPOCH = 1e9

/** About how many characters of a run's events are kept. A follower that is further behind gets the messages instead. */
const MAX_WEIGHT = 4_000_000
const EVENT_WEIGHT = 200
const CHANGE_WEIGHT = 150

/** The writing end of a session's event log, from which followers in any process catch up. */
export class EventLog {
  /** The events that have an id but are not yet stored. */
  readonly pending: LoggedEvent[] = []
  readonly #batches: { last: number; weight: number }[] = []
  #weight = 0
  #last: number
  #after = 0

  constructor(epoch: number) {
    this.#last = epoch * IDS_PER_EPOCH
  }

  add(event: AgentEvent): LoggedEvent {
    const logged = { ...event, id: ++this.#last }
    this.pending.push(logged)
    return logged
  }

  /** Makes every follower read the messages afresh, after a change that events do not describe. */
  reset(): void {
    this.#after = ++this.#last
  }

  /** The log's bounds once `events` are in it. */
  bounds(log: SessionRecord['log'], events: readonly LoggedEvent[]): SessionRecord['log'] {
    const after = Math.max(log.after, this.#after)
    return { ...log, after, last: Math.max(log.last, after, events.at(-1)?.id ?? 0) }
  }

  /** Notes that the first `count` pending events are stored. */
  stored(count: number): void {
    const events = this.pending.splice(0, count)
    const last = events.at(-1)?.id
    if (last === undefined) return
    const weight = events.reduce((sum, event) => sum + weightOf(event), 0)
    this.#batches.push({ last, weight })
    this.#weight += weight
    while (this.#weight > MAX_WEIGHT && this.#batches.length > 1) {
      const [oldest = { last, weight }] = this.#batches.splice(0, 1)
      this.#weight -= oldest.weight
      this.#after = Math.max(this.#after, oldest.last)
    }
  }
}

function weightOf(event: AgentEvent): number {
  // Deltas are many and small, and not worth measuring.
  if (event.type === 'tool-update' && event.subAgent) return EVENT_WEIGHT + weightOf(event.progress)
  return 'offset' in event ? EVENT_WEIGHT : lengthAsJson(event)
}

/** It is an estimate for a patch's changes, whose text may be many megabytes. */
export function lengthAsJson(event: AgentEvent): number {
  if (event.type !== 'part' || event.part.type !== 'patch') return JSON.stringify(event).length
  return JSON.stringify({ ...event.part, changes: [] }).length + event.part.changes.length * CHANGE_WEIGHT
}

/** The epoch of the lease that logged an event. */
export function epochOf(id: number): number {
  return Math.floor(id / IDS_PER_EPOCH)
}
