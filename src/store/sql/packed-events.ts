// The stored form of events, in which streamed text takes little more than its own size. A delta of a few letters has
// 200 bytes of ids around it, so deltas that follow each other become one event. And the `part` event that ends a long
// text leaves that text to the message, as that of a large patch does its changes.
//
// A subclass may have encrypted or moved any field but an `id`. What is not in its usual form is stored as it is.

import { type AgentEvent, type Delta, deltaIn, type Message, type Part, type RunEvent } from '../../messages/index.ts'
import type { LoggedEvent } from '../../record/index.ts'

export type PackedEvent = LoggedEvent & {
  /**
   * It stands for as many deltas as this has characters. It has the id and the offset of the first, and the text of all.
   * Each character's code, less that of `0`, is the length of one.
   */
  lengths?: string
  /** The text of its part is empty here. */
  textInMessage?: true
  /** The changes of its patch are empty here. */
  changesInMessage?: true
}

const ZERO = 48
const LONGEST_JOINED = 50_000
/** A shorter text is not worth a second read. */
const LONG_TEXT = 10_000
const MANY_CHANGES = 1_000

/** `messages` are those that are stored in the same write. */
export function pack(events: readonly LoggedEvent[], messages: readonly Message[]): PackedEvent[] {
  const runs: [LoggedEvent, ...LoggedEvent[]][] = []
  for (const [at, event] of events.entries()) {
    const previous = events[at - 1]
    if (previous?.id === event.id - 1 && continues(previous, event)) runs.at(-1)?.push(event)
    else runs.push([event])
  }
  return runs.map((run) => {
    if (run.length === 1) return withoutLongText(run[0], messages)
    const texts = run.map((event) => deltaIn(event)?.text ?? '')
    const lengths = texts.map(({ length }) => String.fromCharCode(ZERO + length)).join('')
    return { ...withDelta(run[0], { text: texts.join('') }), lengths }
  })
}

/** The deltas that a packed event stands for, or else the event itself. */
export function unpack({ lengths, ...event }: PackedEvent): PackedEvent[] {
  const delta = lengths ? deltaIn(event) : undefined
  if (!lengths || !delta) return [event]
  let end = 0
  return Array.from({ length: lengths.length }, (_, at) => {
    const start = end
    end += lengths.charCodeAt(at) - ZERO
    const piece = { offset: delta.offset + start, text: delta.text.slice(start, end) }
    return { ...withDelta(event, piece), id: event.id + at }
  })
}

/** Puts back the text that an event has left to its message. Gives nothing if a retry or an undo has removed the part. */
export function withText(
  { textInMessage, ...event }: PackedEvent,
  messages: readonly Message[],
): LoggedEvent | undefined {
  if (!textInMessage || event.type !== 'part' || !('text' in event.part)) return event
  const text = textIn(messages, event.messageId, event.part.id)
  return text === undefined ? undefined : { ...event, part: { ...event.part, text } }
}

/** `whole` are the messages that the same write stores whole. */
export function withoutManyChanges(event: LoggedEvent, whole: readonly Message[]): PackedEvent {
  if (event.type !== 'part' || event.part?.type !== 'patch') return event
  if (!Array.isArray(event.part.changes) || event.part.changes.length <= MANY_CHANGES) return event
  if (partIn(whole, event.messageId, event.part.id) !== event.part) return event
  return { ...event, part: { ...event.part, changes: [] }, changesInMessage: true }
}

/** Puts them back. Gives nothing if an undo has removed the part. */
export function withChanges(
  { changesInMessage, ...event }: PackedEvent,
  messages: readonly Message[],
): PackedEvent | undefined {
  if (!changesInMessage || event.type !== 'part' || event.part.type !== 'patch') return event
  const part = partIn(messages, event.messageId, event.part.id)
  return part?.type === 'patch' ? { ...event, part: { ...event.part, changes: part.changes } } : undefined
}

function withoutLongText(event: LoggedEvent, messages: readonly Message[]): PackedEvent {
  if (event.type !== 'part' || !hasText(event.part) || event.part.text.length < LONG_TEXT) return event
  if (textIn(messages, event.messageId, event.part.id) !== event.part.text) return event
  return { ...event, part: { ...event.part, text: '' }, textInMessage: true }
}

function textIn(messages: readonly Message[], messageId: string, partId: string): string | undefined {
  const part = partIn(messages, messageId, partId)
  return hasText(part) ? part.text : undefined
}

function partIn(messages: readonly Message[], messageId: string, partId: string): Part | undefined {
  const parts = messages.find(({ id }) => id === messageId)?.parts
  return Array.isArray(parts) ? parts.find(({ id }) => id === partId) : undefined
}

function hasText<T>(value: T): value is Extract<T, { text: string }> {
  return typeof (value as { text?: unknown } | undefined)?.text === 'string'
}

/** Whether `next` carries the text that follows that of `event`, and is the same in all else. */
function continues(event: AgentEvent, next: AgentEvent): boolean {
  if (event?.type === 'tool-update' && next?.type === 'tool-update' && event.subAgent && next.subAgent) {
    return differOnlyIn(['id', 'progress'], event, next) && continues(event.progress, next.progress)
  }
  if (!(hasText(event) && hasText(next) && 'offset' in event && 'offset' in next)) return false
  if (Math.max(event.text.length, next.text.length) > LONGEST_JOINED) return false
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
