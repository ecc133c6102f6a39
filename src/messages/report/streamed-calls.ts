// A call is in no message until all of its arguments have come. This follows it until then.
import { type AgentEvent, deltaIn } from '../events.ts'

/** A call whose arguments are still coming. Its ids are those that the finished call will have. */
export interface StreamedCall {
  messageId: string
  partId: string
  callId: string
  name: string
  /** The JSON text so far. It stays empty if its start was missed. */
  text: string
}

/** Folds an event into the calls that are streaming, those of sub-agents included. An unchanged list keeps its identity. */
export function applyStreamedCalls(calls: readonly StreamedCall[], event: AgentEvent): readonly StreamedCall[] {
  const delta = deltaIn(event)
  if (delta?.type === 'tool-input-delta') {
    const { messageId, partId, callId, name, offset } = delta
    const at = calls.findIndex((call) => call.partId === partId)
    const known = calls[at]?.text ?? ''
    const text = offset > known.length ? known : known + delta.text.slice(known.length - offset)
    const call = { messageId, partId, callId, name, text }
    return at < 0 ? [...calls, call] : calls.with(at, call)
  }
  const left = calls.filter((call) => !ends(event, call))
  return left.length === calls.length ? calls : left
}

function ends(event: AgentEvent, call: StreamedCall, isOfSubAgent = false): boolean {
  switch (event.type) {
    case 'tool-update':
      return event.subAgent === true && ends(event.progress, call, true)
    case 'tool-call':
    case 'provider-call-cut':
      return event.partId === call.partId
    case 'part':
      return event.part.id === call.partId
    case 'retry':
    case 'step-finish':
      return event.messageId === call.messageId
    case 'finish':
      return !isOfSubAgent
    case 'session.status':
      return event.status.type === 'idle'
    default:
      return event.type === 'session.messages'
  }
}

/**
 * The arguments that the start of a JSON object holds so far. A string that is cut off is given as far as it goes.
 *
 * @example
 * partialArguments('{"path":"a.txt","content":"Hel') // { path: 'a.txt', content: 'Hel' }
 */
export function partialArguments(text: string): Record<string, unknown> {
  let closers = ''
  let inString = false
  let end = text.length
  /** The text up to the last value that is certainly whole. */
  let whole = { end: 0, closers }
  for (let at = 0; at < end; at++) {
    const character = text[at]
    if (character === '"') inString = !inString
    else if (character === '\\') {
      const length = text[at + 1] === 'u' ? 6 : 2
      if (at + length > end) end = at
      at += length - 1
    } else if (inString) continue
    else if (character === '}' || character === ']') closers = closers.slice(1)
    else if (character === ',') whole = { end: at, closers }
    else if (character === '{' || character === '[') {
      closers = (character === '{' ? '}' : ']') + closers
      whole = { end: at + 1, closers }
    }
  }
  return (
    objectIn(text.slice(0, end) + (inString ? '"' : '') + closers) ??
    objectIn(text.slice(0, whole.end) + whole.closers) ??
    {}
  )
}

function objectIn(json: string): Record<string, unknown> | undefined {
  try {
    return json.trimStart().startsWith('{') ? JSON.parse(json) : undefined
  } catch {
    return undefined
  }
}
