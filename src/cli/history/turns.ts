// Finds turns in a conversation: by number, and by where a pending undo has reached.
import { BelayError, beginsTurn, type Message, type RevertMark, splitAt, turnAround } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'

/** A conversation, as a pending undo divides it. */
export interface History {
  messages: Message[]
  /** The prompt of each turn. */
  turns: Message[]
  /** From where all files are undone. Chosen paths may be undone from further back. */
  files: Boundary
  conversation: Boundary
  /** The prompts of the turns that the pending undo has reached, in files or conversation. */
  undone: Message[]
}

export interface Boundary {
  /** The messages before it. */
  kept: Message[]
  /** The index of the earliest turn that is undone, wholly or in part. With none, it is the number of turns. */
  reached: number
  /** The index of the latest turn that is not wholly undone, or -1. Another client may have undone half of a turn. */
  next: number
}

export async function historyOf(session: Session): Promise<History> {
  // Reading the messages finishes an interrupted undo, so the mark is read after them.
  const messages = await session.messages()
  const { revert } = await session.info()
  const turns = messages.filter(beginsTurn)
  const boundaryAt = (mark: RevertMark | undefined): Boundary => {
    if (!mark) return { kept: messages, reached: turns.length, next: turns.length - 1 }
    const { kept } = splitAt(messages, mark)
    const [prompt] = turnAround(messages, mark.messageId)
    return { kept, reached: prompt ? turns.indexOf(prompt) : 0, next: kept.filter(beginsTurn).length - 1 }
  }
  const files = boundaryAt(revert?.only === 'conversation' ? revert.files : revert)
  const conversation = boundaryAt(revert?.only === 'files' ? undefined : revert)
  const undone = turns.slice(Math.min(files.reached, conversation.reached))
  const allFiles = revert?.someFiles ? boundaryAt(revert.someFiles.allFrom) : files
  return { messages, turns, files: allFiles, conversation, undone }
}

/** The prompt of the turn that `name` stands for: its number in the log, or the id of one of its messages. */
export function turnNamed({ messages, turns }: History, name: string): Message {
  const prompt = /^\d+$/.test(name) ? turns[Number(name) - 1] : turnAround(messages, name)[0]
  if (prompt) return prompt
  const range =
    turns.length > 1
      ? `The log has turns 1 to ${turns.length}.`
      : `The log has ${turns.length ? 'only turn 1' : 'none'}.`
  throw new BelayError('message-not-found', `There is no turn ${JSON.stringify(name)}. ${range} Nothing was changed.`)
}
