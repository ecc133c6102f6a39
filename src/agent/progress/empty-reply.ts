import { beginsTurn, type Message, partsOf, type StepFinishPart, textOf } from '../../messages/index.ts'
import type { Turn } from '../turn.ts'

const WHY: Partial<Record<StepFinishPart['reason'], string>> = {
  length: 'It reached its limit of output first. Raise maxOutputTokens or the context size, or ask for less reasoning.',
  'content-filter': "The provider's content filter stopped it. Reword the prompt.",
  'tool-calls': "It meant to call a tool, but no call came. Check the server's settings for tool calls.",
}

/**
 * Tells the user if a turn that completed has no answer. The request is not sent again, since some agents are meant to
 * stay silent, and the same request tends to get the same reply.
 */
export function reportEmptyReply({ messages, emit }: Pick<Turn, 'messages' | 'emit'>): void {
  const reply = messages.at(-1)
  const reason = reply && partsOf(reply, 'step-finish')[0]?.reason
  if (!reason) return
  if (hasContent(reply)) {
    const isCallLost = reason === 'tool-calls' && partsOf(reply, 'tool').length === 0
    if (isCallLost)
      emit({ type: 'notice', code: 'empty-reply', message: `The model's reply is unfinished. ${WHY[reason]}` })
    return
  }
  // Some models have nothing to add once their calls have worked.
  const before = messages.findLast((message) => isFromPerson(message) || hasContent(message))
  const calls = before ? partsOf(before, 'tool') : []
  if (reason === 'stop' && calls.length > 0 && calls.every(({ status }) => status !== 'failed')) return
  const what = partsOf(reply, 'reasoning').length > 0 ? 'only reasoning, and no answer' : 'an empty reply'
  const message = `The model gave ${what}. ${WHY[reason] ?? 'Try again, or reword the prompt.'}`
  emit({ type: 'notice', code: 'empty-reply', message })
}

function isFromPerson(message: Message): boolean {
  return beginsTurn(message) || message.steered === true
}

function hasContent(message: Message): boolean {
  if (message.role !== 'assistant') return false
  return textOf(message).trim() !== '' || message.parts.some(({ type }) => type === 'tool' || type === 'file')
}
