import { type AgentEvent, deltaIn, isUnfinishedStep, type Message } from '../messages/index.ts'
import { lengthAsJson } from './event-log.ts'
import type { Change } from './store.ts'

/** A step that has streamed less than this many characters is as quick to write again as to append to. */
const SMALL = 2_000
/** A step is written whole again after this many, so that endless output leaves the store few events to keep. */
const MAX_APPENDED = 4_000_000

/** What is known of the step that is being streamed. */
interface Growth {
  messageId: string
  /** About how many characters its events have come to, in all and when it was last written whole. */
  size: number
  sizeWhenWhole: number
}

/** The messages that a lease's events have changed since its last write. */
export class ChangedMessages {
  #messages = new Map<string, Message>()
  #growth: Growth | undefined

  add(message: Message, event: AgentEvent): void {
    this.#messages.set(message.id, message)
    if (this.#growth?.messageId === message.id) this.#growth.size += sizeOf(event)
    else if (isUnfinishedStep(message)) this.#growth = { messageId: message.id, size: 0, sizeWhenWhole: 0 }
  }

  /** Hands them over for a write. */
  take(): Required<Pick<Change, 'messages' | 'growing'>> {
    const messages = [...this.#messages.values()]
    this.#messages = new Map()
    return { messages, growing: messages.filter((message) => this.#mayAppend(message)) }
  }

  /** Takes back what a write has failed to store. */
  restore(messages: readonly Message[]): void {
    this.#messages = new Map([...messages.map((message) => [message.id, message] as const), ...this.#messages])
  }

  #mayAppend(message: Message): boolean {
    const growth = this.#growth
    if (growth?.messageId !== message.id) return false
    const { size, sizeWhenWhole } = growth
    if (size >= SMALL && size - sizeWhenWhole < MAX_APPENDED && isUnfinishedStep(message)) return true
    growth.sizeWhenWhole = size
    return false
  }
}

/**
 * Names the messages that grow, for this very change and its events alone. A copy does not get the hint, because a store
 * that wraps another may have encrypted or dropped the events that the messages would be rebuilt from.
 */
export function withGrowing(growing: readonly Message[], change: Change): Change {
  if (growing.length === 0) return change
  const { events } = change
  return Object.defineProperty(change, 'growing', { get: () => (change.events === events ? growing : undefined) })
}

/** Only what streams is counted. A step has few of the other events. */
function sizeOf(event: AgentEvent): number {
  return deltaIn(event)?.text.length ?? (event.type === 'tool-update' ? lengthAsJson(event) : 0)
}
