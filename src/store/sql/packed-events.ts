// A delta of a few letters has 200 bytes of ids around it. So deltas that follow each other are stored as one event,
// with the length of each.

import { type AgentEvent, type Delta, deltaIn, type RunEvent } from '../../messages/index.ts'
import type { LoggedEvent } from '../../record/index.ts'

/** With `lengths`, it stands for that many deltas. It has the id and the offset of the first, and the text of all. */
export type PackedEvent = LoggedEvent & { lengths?: number[] }

export function pack(events: readonly LoggedEvent[]): PackedEvent[] {
  const runs: LoggedEvent[][] = []
  for (const [at, event] of events.entries()) {
    const previous = events[at - 1]
    if (previous?.id === event.id - 1 && continues(previous, event)) runs.at(-1)?.push(event)
    else runs.push([event])
  }
  return runs.map((run) => {
    const first = run[0] as LoggedEvent
    if (run.length === 1) return first
    const texts = run.map((event) => deltaIn(event)?.text ?? '')
    return { ...withDelta(first, { text: texts.join('') }), lengths: texts.map(({ length }) => length) }
  })
}

export function unpack({ lengths, ...event }: PackedEvent): LoggedEvent[] {
  const delta = deltaIn(event)
  if (!lengths || !delta) return [event]
  let end = 0
  return lengths.map((length, at) => {
    const start = end
    end += length
    const piece = { offset: delta.offset + start, text: delta.text.slice(start, end) }
    return { ...withDelta(event, piece), id: event.id + at }
  })
}

/** Whether `next` carries the text that follows that of `event`, and is the same in all else. */
function continues(event: AgentEvent, next: AgentEvent): boolean {
  if (event.type === 'tool-update' && next.type === 'tool-update' && event.subAgent && next.subAgent) {
    return differOnlyIn(['id', 'progress'], event, next) && continues(event.progress, next.progress)
  }
  if (!('offset' in event && 'offset' in next)) return false
  return next.offset === event.offset + event.text.length && differOnlyIn(['id', 'offset', 'text'], event, next)
}

function differOnlyIn<T extends object>(keys: readonly string[], one: T, other: T): boolean {
  for (const key in one) if (one[key] !== other[key] && !keys.includes(key)) return false
  for (const key in other) if (!(key in one)) return false
  return true
}

function withDelta<T extends AgentEvent>(event: T, fields: Partial<Pick<Delta, 'offset' | 'text'>>): T {
  if (event.type !== 'tool-update') return { ...event, ...fields }
  return { ...event, progress: withDelta(event.progress as RunEvent, fields) }
}
