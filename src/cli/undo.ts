import {
  beginsTurn,
  type Message,
  type OnConflict,
  type RevertMark,
  type RevertPreview,
  splitAt,
  textOf,
} from '../messages/index.ts'
import type { Session } from '../session/index.ts'
import { assertIdle } from './busy.ts'

export type Direction = 'undo' | 'redo'

export interface UndoPlan {
  direction: Direction
  /** Of the turn to undo, or of the earliest that comes back. */
  prompt: string
  /** How many turns are undone: after an undo, or before a redo. */
  turns: number
  preview: RevertPreview
  carryOut(onConflict?: OnConflict): Promise<unknown>
}

interface History {
  /** What comes before the pending undo, or everything. */
  kept: Message[]
  /** The prompts of the turns that it takes back, wholly or in part. */
  undone: Message[]
}

export async function historyOf(session: Session): Promise<History> {
  const [{ revert }, messages] = await Promise.all([session.info(), session.messages()])
  return revert ? cut(messages, revert) : { kept: messages, undone: [] }
}

/** An undo takes back one more turn, and a redo brings all back. `undefined` if there is nothing to do. */
export async function planUndo(session: Session, direction: Direction): Promise<UndoPlan | undefined> {
  await assertIdle(session)
  const { kept, undone } = await historyOf(session)
  const first = direction === 'undo' ? kept.findLast(beginsTurn) : undone[0]
  if (!first) return undefined
  const target = direction === 'undo' ? { messageId: first.id } : undefined
  return {
    direction,
    prompt: textOf(first),
    turns: new Set([first, ...undone].map(({ id }) => id)).size,
    preview: await session.previewRevert(target),
    carryOut: (onConflict) => (target ? session.revert({ ...target, onConflict }) : session.unrevert({ onConflict })),
  }
}

/** Another client may have put the boundary inside a turn. */
function cut(messages: Message[], mark: RevertMark): History {
  const at = messages.findIndex(({ id }) => id === mark.messageId)
  const start = messages.findLastIndex((message, index) => index <= at && beginsTurn(message))
  return { kept: splitAt(messages, mark).kept, undone: messages.slice(Math.max(start, 0)).filter(beginsTurn) }
}
