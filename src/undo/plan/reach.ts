// How far back an undo reads the conversation. Turns before its boundaries play no part, so they are not loaded.
import type { Message, RevertMark, RevertOptions, UndonePaths } from '../../messages/index.ts'
import { effectsIn, patchesIn } from '../../messages/index.ts'
import type { MessageReader, SessionRecord } from '../../record/index.ts'

/** The messages that a request can concern, given what is pending already. */
export async function messagesForUndo(
  reader: MessageReader,
  { info, pendingUndo, followUps = {}, effects = {} }: SessionRecord,
  { messageId, paths, keep }: RevertOptions,
): Promise<Message[]> {
  // A path may have been changed in any turn, and any turn may have found it to be part of a database.
  if (paths !== undefined || keep?.length || pendingUndo?.choices?.kept.length) return reader.all()
  const others = Object.values(followUps).map((followUp) => followUp.messageId)
  const messages = await messagesOfUndo(
    reader,
    info.revert,
    pendingUndo?.undone,
    typeof messageId === 'string' ? [messageId, ...others] : [],
  )
  // A boundary that moves forward leaves behind the effects that it cannot make again.
  const pending = Object.keys(effects).filter((id) => effects[id]?.pending)
  const found = new Set(pending.length > 0 ? effectsIn(messages).map(({ id }) => id) : [])
  return pending.every((id) => found.has(id)) ? messages : reader.all()
}

/** The turns from the earliest boundary of `mark`, and of `others`, on. They hold every patch in `undone`. */
export async function messagesOfUndo(
  reader: MessageReader,
  mark: RevertMark | undefined,
  undone: UndonePaths = {},
  others: readonly string[] = [],
): Promise<Message[]> {
  let messages: Message[] = []
  for (const id of [mark?.messageId, mark?.files?.messageId, ...others]) {
    if (id !== undefined && !messages.some((message) => message.id === id)) messages = await reader.reaching(id)
  }
  const found = new Set(patchesIn(messages).map(({ id }) => id))
  return Object.keys(undone).every((id) => found.has(id)) ? messages : reader.all()
}
