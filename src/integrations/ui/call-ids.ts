import { callsIn, isOpen, type Message } from '../../messages/index.ts'

/** It leaves room for a number within OpenAI's limit of 40 characters. */
const STEM_CHARS = 32

/**
 * Some servers leave call ids out, or count from zero in every reply, and others refuse such a history. This numbers
 * the repeats, in place and the same way at each request. A call that waits keeps the id that the browser knows.
 */
export function withUniqueCallIds(messages: Message[]): Message[] {
  const used = new Set([''])
  for (const call of callsIn(messages)) {
    const stem = call.callId.slice(0, STEM_CHARS) || 'call'
    for (let count = used.size; used.has(call.callId) && !isOpen(call); count++) call.callId = `${stem}_${count}`
    used.add(call.callId)
  }
  return messages
}
