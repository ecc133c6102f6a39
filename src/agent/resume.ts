import { type Message, partsOf, syntheticMessage, textOf } from '../messages/index.ts'
import type { Turn } from './turn.ts'

/** Prepares a turn to go on without a new prompt. Returns false if the model had already given its answer. */
export function resume({ messages, emit }: Pick<Turn, 'messages' | 'emit'>): boolean {
  const last = messages.findLast((message) => message.role === 'user' || hasCalls(message) || textOf(message).trim())
  if (!last || last.role === 'user' || hasCalls(last)) return true
  const reason = partsOf(last, 'step-finish')[0]?.reason ?? (partsOf(last, 'step-start')[0] && 'interrupted')
  if (reason !== 'interrupted' && reason !== 'length') return false
  // Providers refuse a request that ends on the assistant's own text.
  emit({ type: 'message', message: syntheticMessage('Your last reply was cut off. Go on from where it ends.') })
  return true
}

function hasCalls(message: Message): boolean {
  return partsOf(message, 'tool').some((call) => !call.providerResult)
}
