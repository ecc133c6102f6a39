import { appendOutput, contentText } from './content.ts'
import type { AgentEvent, Delta, EventOf } from './events.ts'
import { isOpen, type Message, type Part, type ToolPart } from './message.ts'

/**
 * Folds an event into a conversation. Pure: what did not change keeps its identity.
 *
 * @example
 * for await (const event of run) messages = applyEvent(messages, event)
 */
export function applyEvent(messages: Message[], event: AgentEvent): Message[] {
  if (event.type === 'session.messages') return event.messages
  const changed = changedMessage(messages, event)
  return changed ? upsert(messages, changed) : messages
}

/**
 * Like `applyEvent`, but in place and for events that are never repeated, so that its cost does not grow with the
 * conversation. Returns what changed.
 */
export function foldEvent(messages: Message[], event: AgentEvent): Message | undefined {
  if ('offset' in event && appendDelta(messages.at(-1), event)) return messages.at(-1)
  const adds = event.type === 'run-start' || event.type === 'message' || event.type === 'step-start'
  const changed = changedMessage(adds ? [] : messages, event)
  if (!changed) return undefined
  messages[adds ? messages.length : messages.findLastIndex(({ id }) => id === changed.id)] = changed
  return changed
}

/** Nearly every event adds to the last part. No event carries a part that is still growing, so it needs no copy. */
function appendDelta(message: Message | undefined, { partId, text }: Delta): boolean {
  const part = message?.parts.at(-1)
  if (part?.id !== partId || !('text' in part)) return false
  part.text += text
  return true
}

/** The one message that an event adds or changes, in its new form. */
function changedMessage(messages: readonly Message[], event: AgentEvent): Message | undefined {
  if (event.type === 'run-start' || event.type === 'message') {
    return event.message && !byId(messages, event.message.id) ? event.message : undefined
  }
  if (!('messageId' in event)) return undefined
  const message = byId(messages, event.messageId)
  if (event.type === 'step-start' && !message) {
    return { id: event.messageId, role: 'assistant', createdAt: event.createdAt, parts: [event.part] }
  }
  if (!message) return undefined

  switch (event.type) {
    case 'finish': {
      const { status, cause, error } = event
      if (status === 'waiting') return undefined
      return { ...message, outcome: { status, ...(cause && { cause }), ...(error && { error }) } }
    }
    case 'session.diff': {
      const { files: diffs, total } = event
      return event.revert ? undefined : { ...message, summary: { diffs, ...(total && { total }) } }
    }
    case 'retry':
      return { ...message, parts: message.parts.filter((part) => !event.discarded.includes(part.id)) }
    default: {
      const part = changedPart(message.parts, event)
      return part && { ...message, parts: upsert(message.parts, part) }
    }
  }
}

function changedPart(parts: Part[], event: AgentEvent): Part | undefined {
  if ('part' in event) return event.part
  if (!('partId' in event)) return undefined
  const part = byId(parts, event.partId)

  switch (event.type) {
    case 'text-delta':
    case 'reasoning-delta': {
      const known = part && 'text' in part ? part.text : ''
      const overlap = known.length - event.offset
      if (overlap < 0 || overlap >= event.text.length) return undefined
      const type = event.type === 'text-delta' ? 'text' : 'reasoning'
      return { id: event.partId, type, text: known + event.text.slice(overlap) }
    }
    case 'tool-input-delta':
      return undefined
    case 'provider-call-cut':
      return undefined
    case 'tool-call': {
      if (part) return undefined
      const { partId: id, callId, name, args, onClient, providerMetadata } = event
      const call: ToolPart = { id, type: 'tool', callId, name, args, status: 'pending', content: '' }
      return { ...call, ...(onClient && { onClient }), ...(providerMetadata && { providerMetadata }) }
    }
    default:
      return part?.type === 'tool' && isOpen(part) ? advanceCall(part, event) : undefined
  }
}

function advanceCall(
  part: ToolPart,
  event: EventOf<'tool-waiting' | 'tool-answered' | 'tool-start' | 'tool-update' | 'tool-end'>,
): ToolPart {
  switch (event.type) {
    case 'tool-waiting': {
      const { requestId, waitsFor, args } = event
      if (waitsFor === 'result') return { ...part, resultRequest: requestId }
      const differs = JSON.stringify(args) !== JSON.stringify(part.args)
      return { ...part, approval: { requestId }, ...(differs && { askedArgs: args }) }
    }
    case 'tool-answered':
      return { ...part, approval: { requestId: event.requestId, ...event.answer } }
    case 'tool-start':
      // Emptying the output lets a call's events be replayed over a later state.
      return { ...part, status: 'running', content: '', ...(event.unreviewed && { unreviewed: true }) }
    case 'tool-update':
      if (event.subAgent) return { ...part, transcript: applyEvent(part.transcript ?? [], event.progress) }
      return typeof event.progress === 'string'
        ? { ...part, content: appendOutput(contentText(part.content), event.progress) }
        : { ...part, progress: event.progress }
    case 'tool-end': {
      const { progress: _, unreviewed: __, resultRequest: ___, ...call } = part
      const { status, content, details, terminate, views } = event
      return {
        ...call,
        status,
        content,
        ...(details !== undefined && { details }),
        ...(terminate && { terminate }),
        ...(views && { views }),
      }
    }
  }
}

/** Whether a call that has ended can have had an effect. */
export function mayHaveRun({ status }: Pick<ToolPart, 'status'>): boolean {
  return status !== 'skipped' && status !== 'denied'
}

// Both search from the end, where nearly every event lands.
function byId<T extends { id: string }>(items: readonly T[], id: string): T | undefined {
  return items.findLast((item) => item.id === id)
}

function upsert<T extends { id: string }>(items: T[], item: T): T[] {
  const index = items.findLastIndex(({ id }) => id === item.id)
  return index < 0 ? [...items, item] : items.with(index, item)
}
