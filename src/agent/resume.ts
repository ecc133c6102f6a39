import { BelayError, beginsTurn, type Message, partsOf, textOf } from '../messages/index.ts'
import { syntheticMessage } from './input.ts'
import type { Turn } from './turn.ts'

/** The user message that began the turn in which a conversation ends. */
export function lastPrompt(messages: readonly Message[]): Message {
  const prompt = messages.findLast(beginsTurn)
  if (prompt) return prompt
  throw new BelayError('invalid-input', 'There is no turn to go on with. Pass a prompt, or a history that has one.')
}

/** Readies a turn to go on without a new prompt. False where the model had already given its answer. */
export function resume({ messages, emit }: Turn): boolean {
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
