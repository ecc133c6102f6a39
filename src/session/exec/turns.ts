// Stores a program's changes as turns. A turn begins with its first change, so an undo never lands on an empty one.
import type { Message, PatchPart, TurnOutcome } from '../../messages/index.ts'
import { newId, promptMessage } from '../../messages/index.ts'
import { type Edit, type Lease, MessageReader } from '../../record/index.ts'
import { warn } from '../../scope/index.ts'
import type { SessionUndo } from '../../undo/index.ts'
import { netSummary } from '../../undo/index.ts'
import { withProgram } from './record.ts'

/** Adds patches to the program's turn, in one write with `edit`. */
export async function addPatches(lease: Lease, undo: SessionUndo, patches: PatchPart[], edit: Edit): Promise<void> {
  const { program, info } = lease.record
  if (!program || patches.length === 0) return write(lease, [], edit)
  // A log file that the program keeps elsewhere must not cost the person their redo.
  const keepsUndo = info.revert && patches.every(({ changes, git = [] }) => changes.length + git.length === 0)
  const [last] = program.messageId || keepsUndo ? await new MessageReader(lease.store, info.id).page(1) : []
  if (last) return write(lease, [{ ...last, parts: [...last.parts, ...patches] }], edit)

  await undo.finalize(lease)
  const prompt = promptMessage(newId('msg'), program.labelIsUsed ? `${program.label} (continued)` : program.label)
  // A model that later goes on with the session must not take the prompt for an open request.
  const note = { id: newId('prt'), type: 'text', text: `[Run by belay exec: ${info.program}]` } as const
  const reply: Message = { id: newId('msg'), role: 'assistant', createdAt: Date.now(), parts: [note, ...patches] }
  await write(lease, [prompt, reply], (record) =>
    withProgram(edit(record), { messageId: prompt.id, labelIsUsed: true }),
  )
}

/** Ends the program's turn, if one has begun, in one write with `edit`. */
export async function closeTurn(lease: Lease, undo: SessionUndo, outcome: TurnOutcome, edit: Edit): Promise<void> {
  const messageId = lease.record.program?.messageId
  const turn = messageId ? await new MessageReader(lease.store, lease.sessionId).turn(messageId) : []
  const summary =
    undo.tracker && (await netSummary(turn, undo.tracker).catch((error) => warn('Summarising a turn', error)))
  const closed = turn.slice(0, 1).map((prompt) => ({ ...prompt, outcome, ...(summary && { summary }) }))
  await write(lease, closed, (record) => edit(withProgram(record, { messageId: undefined })))
}

async function write(lease: Lease, messages: Message[], edit: Edit): Promise<void> {
  if (messages.length > 0) lease.resetLog()
  const touched = messages.length > 0 && { updatedAt: Date.now() }
  await lease.flush((record) => ({ record: edit({ ...record, info: { ...record.info, ...touched } }), messages }))
}
