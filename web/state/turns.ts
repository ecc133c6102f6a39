import { addUsage, beginsTurn, type Message, NO_USAGE, type RevertMark, splitAt, type Usage } from '../belay.ts'

export interface Turn {
  /** The prompt, which also holds the turn's outcome and changes. */
  head: Message
  messages: Message[]
  /** How many of its first messages lie before the page. */
  hidden: number
}

/** The turns that have a message at or after the index `from`. */
export function turnsFrom(messages: Message[], from: number): Turn[] {
  const start = messages.findLastIndex((message, at) => at === 0 || (at <= from && beginsTurn(message)))
  const turns: Turn[] = []
  for (const message of messages.slice(start)) {
    const turn = turns.at(-1)
    if (turn && !beginsTurn(message)) turn.messages.push(message)
    else turns.push({ head: message, messages: [message], hidden: turn ? 0 : from - start })
  }
  return turns
}

export function isSameTurn(a: Turn, b: Turn): boolean {
  return (
    a.hidden === b.hidden &&
    a.messages.length === b.messages.length &&
    a.messages.every((message, at) => message === b.messages[at])
  )
}

/** Whether a turn has no prompt, and only holds the changes of a first turn whose conversation was undone. */
export function holdsOnlyChanges({ role, parts }: Message): boolean {
  const others = parts.filter((part) => part.type !== 'text' || !part.synthetic)
  return role === 'user' && others.length > 0 && others.every(({ type }) => type === 'patch' || type === 'effect')
}

export const NOTHING_UNDONE: ReadonlySet<string> = new Set()

/** The ids of the parts that a pending undo takes back. Of an undo of files alone, those are the patches. */
export function undoneParts(
  messages: Message[],
  mark: RevertMark | undefined,
  beginsEarlier = false,
): ReadonlySet<string> {
  // As the next prompt makes an undo final, its messages go a moment before its mark does.
  const message = mark && messages.find(({ id }) => id === mark.messageId)
  const isLoaded = message && (!mark.partId || message.parts.some(({ id }) => id === mark.partId))
  if (!mark || !(isLoaded || beginsEarlier)) return NOTHING_UNDONE
  const parts = (isLoaded ? splitAt(messages, mark).undone : messages).flatMap(({ parts }) => parts)
  const kind = (type: string): RevertMark['only'] => (type === 'patch' ? 'files' : 'conversation')
  return new Set(parts.filter(({ type }) => !mark.only || mark.only === kind(type)).map(({ id }) => id))
}

/** Sub-agents' tokens count too. */
export function usageOf(messages: Message[]): Usage {
  let usage = NO_USAGE
  for (const { parts } of messages) {
    for (const part of parts) {
      if (part.type === 'step-finish') usage = addUsage(usage, part.usage)
      if (part.type === 'tool' && part.transcript) usage = addUsage(usage, usageOf(part.transcript))
    }
  }
  return usage
}
