// A command that makes 100,000 files has a patch of 11 MB as JSON. Every later turn loads it, and only an undo, a diff
// or the log looks at its list of paths. So the long lists of patches and undos are stored compressed, and each is
// expanded when it is first read. To a reader, it is an ordinary property.

import { deflateSync, inflateSync } from 'node:zlib'
import type { Message, Part } from '../messages/index.ts'
import type { LoggedEvent, SessionRecord } from '../record/index.ts'

/** A longer list is compressed, in blocks of this many items, so that its whole text never exists at once. */
const BLOCK_ITEMS = 1_000
/** Only these fields of a record, and patches, are searched. Elsewhere, a user's own data might look like `Compressed`. */
const UNDO_FIELDS = ['journal', 'reverts', 'pendingUndo', 'unreported', 'marks'] as const

/** What is stored in place of a long list. Each block is a JSON array, deflated, in base64. */
interface Compressed {
  $blocks: string[]
}

/** For the getter of each list that has not been read, what it was stored as. Storing it again then costs nothing. */
const unread = new WeakMap<object, Compressed>()

export function recordToJson(record: SessionRecord): string {
  return JSON.stringify(withUndoFields(record, compressed))
}

export function messageToJson(message: Message): string {
  return JSON.stringify(withPatches(message, compressed))
}

export function eventsToJson(events: readonly LoggedEvent[]): string {
  return JSON.stringify(events.map((event) => withPatch(event, compressed)))
}

export function recordFromJson(json: string): SessionRecord {
  return withUndoFields(JSON.parse(json), expandable)
}

export function messageFromJson(json: string): Message {
  return withPatches(JSON.parse(json), expandable)
}

export function eventsFromJson(json: string): LoggedEvent[] {
  return expandableEvents(JSON.parse(json))
}

/** Reads an array of what `eventsToJson` gives. */
export function batchesFromJson(json: string): LoggedEvent[][] {
  return JSON.parse(json).map(expandableEvents)
}

function expandableEvents(events: LoggedEvent[]): LoggedEvent[] {
  return events.map((event) => withPatch(event, expandable))
}

type Convert = <T>(value: T) => T

function withUndoFields(record: SessionRecord, convert: Convert): SessionRecord {
  const present = UNDO_FIELDS.filter((field) => record[field])
  if (present.length === 0) return record
  return { ...record, ...convert(Object.fromEntries(present.map((field) => [field, record[field]]))) }
}

function withPatches(message: Message, convert: Convert): Message {
  const isPatch = ({ type }: Part): boolean => type === 'patch'
  // A store takes whatever it is given, even a message without parts.
  if (!Array.isArray(message.parts) || !message.parts.some(isPatch)) return message
  return { ...message, parts: message.parts.map((part) => (isPatch(part) ? convert(part) : part)) }
}

function withPatch(event: LoggedEvent, convert: Convert): LoggedEvent {
  return event.type === 'part' && event.part?.type === 'patch' ? { ...event, part: convert(event.part) } : event
}

/** A copy that is fit only for `JSON.stringify`. */
function compressed<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value) && value.length > BLOCK_ITEMS) return blocksOf(value) as T
  const copy = (Array.isArray(value) ? [] : {}) as T
  for (const key in value) {
    const getter = Object.getOwnPropertyDescriptor(value, key)?.get
    copy[key] = ((getter && unread.get(getter)) ?? compressed(value[key])) as (typeof copy)[typeof key]
  }
  return copy
}

function blocksOf(items: readonly unknown[]): Compressed {
  const $blocks: string[] = []
  for (let at = 0; at < items.length; at += BLOCK_ITEMS)
    $blocks.push(deflateSync(JSON.stringify(items.slice(at, at + BLOCK_ITEMS)), { level: 1 }).toString('base64'))
  return { $blocks }
}

/** Changes a value that has just been parsed, in place. */
function expandable<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value
  for (const [key, inner] of Object.entries(value)) {
    if (Array.isArray(inner?.$blocks)) Object.defineProperty(value, key, propertyFor(inner))
    else expandable(inner)
  }
  return value
}

function propertyFor(stored: Compressed): PropertyDescriptor {
  let items: unknown
  const get = (): unknown => {
    if (unread.has(get))
      set(stored.$blocks.flatMap((block) => JSON.parse(inflateSync(Buffer.from(block, 'base64')).toString())))
    return items
  }
  const set = (value: unknown): void => {
    items = value
    unread.delete(get)
  }
  unread.set(get, stored)
  return { get, set, enumerable: true, configurable: true }
}
