import { BelayError } from '../errors.ts'
import { beginsTurn, callsIn, type Message, type Part, partsOf } from '../message.ts'
import type { RevertMark } from '../session.ts'
import type { Usage } from '../usage.ts'
import { addUsage, NO_USAGE } from '../usage.ts'

export function indexOfMessage(messages: readonly Message[], messageId: string): number {
  const index = messages.findIndex(({ id }) => id === messageId)
  if (index < 0) throw messageNotFound(messageId)
  return index
}

export function messageNotFound(messageId: string): BelayError {
  return new BelayError('message-not-found', `The session has no message ${JSON.stringify(messageId)}. Check the id.`)
}

/** The turn that a message is in, from its prompt on. Empty if there is no such message. */
export function turnAround(messages: readonly Message[], messageId: string): Message[] {
  const index = messages.findIndex(({ id }) => id === messageId)
  const start = messages.findLastIndex((message, at) => at <= index && beginsTurn(message))
  const end = messages.findIndex((message, at) => at > index && beginsTurn(message))
  return start < 0 ? [] : messages.slice(start, end < 0 ? undefined : end)
}

/** Where a revert that is aimed at a message, or at a part, really begins. */
export function boundaryOf(messages: readonly Message[], { messageId, partId }: RevertMark): RevertMark {
  // A part may be named along with the prompt of its turn.
  const aimedAt = messages[indexOfMessage(messages, messageId)]
  const turn = turnAround(messages, messageId)
  const message = partId === undefined ? aimedAt : turn.find(({ parts }) => parts.some(({ id }) => id === partId))
  if (!message)
    throw new BelayError('part-not-found', `The message ${messageId} has no part ${JSON.stringify(partId)}.`)
  if (message.role === 'user' || partId === undefined)
    return { messageId: (message.steered ? message : (turn[0] ?? message)).id }

  // Calls that share a patch can only be undone together.
  const { parts } = message
  const indexOf = (id: string): number => parts.findIndex((part) => part.id === id)
  let index = indexOf(partId)
  for (let before = -1; before !== index; ) {
    before = index
    for (const patch of partsOf(message, 'patch')) {
      const calls = patch.calls.map(indexOf).filter((at) => at >= 0)
      if (patch.id === partId || calls.some((at) => at >= index)) index = Math.min(index, ...calls)
    }
  }
  return { messageId: message.id, partId: parts[index]?.id }
}

/** Cuts a conversation at a boundary. A message that is cut in two is on both sides, each with its own parts. */
export function splitAt(
  messages: readonly Message[],
  { messageId, partId }: RevertMark,
): { kept: Message[]; undone: Message[] } {
  const at = indexOfMessage(messages, messageId)
  const message = messages[at]
  const index = message?.parts.findIndex(({ id }) => id === partId) ?? -1
  const before = message?.parts.slice(0, Math.max(index, 0)) ?? []
  if (!message || before.every(({ type }) => type === 'step-start')) {
    return { kept: messages.slice(0, at), undone: messages.slice(at) }
  }
  // A patch or an effect belongs on the same side of the cut as its calls, even if it comes later in the message.
  const isKept = (part: Part): boolean =>
    part.type === 'patch' || part.type === 'effect'
      ? part.calls.length > 0 && part.calls.every((call) => before.some(({ id }) => id === call))
      : before.includes(part)
  const end = partsOf(message, 'step-finish').map((part): Part => ({ ...part, reason: 'interrupted' }))
  return {
    kept: [...messages.slice(0, at), { ...message, parts: [...message.parts.filter(isKept), ...end] }],
    undone: [{ ...message, parts: message.parts.filter((part) => !isKept(part)) }, ...messages.slice(at + 1)],
  }
}

/** The tokens that the steps from the prompt `messageId` on have used, with those of their sub-agents. */
export function usageOfTurn(messages: readonly Message[], messageId: string): Usage {
  const index = messages.findLastIndex(({ id }) => id === messageId)
  return index < 0 ? NO_USAGE : usageIn(messages.slice(index))
}

function usageIn(messages: readonly Message[] = []): Usage {
  const own = messages.flatMap((message) => partsOf(message, 'step-finish')).map(({ usage }) => usage)
  const delegated = callsIn(messages).map(({ transcript }) => usageIn(transcript))
  return [...own, ...delegated].reduce(addUsage, NO_USAGE)
}
