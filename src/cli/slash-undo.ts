import type { OnConflict } from '../messages/index.ts'
import { changesOf } from './changes.ts'
import type { ChatControls } from './chat-controls.ts'
import { changesLine, diffLines, noChanges } from './render/diff.ts'
import { conflictLines, uncoveredLines, undoLines } from './render/undo.ts'
import { style } from './terminal/index.ts'
import { type Direction, planUndo, type UndoPlan } from './undo.ts'

/** Keeps a generated file from burying the conversation. */
const DIFF_LIMIT = { lines: 500, columns: 500 }
const ANSWERS = ['skip', 'overwrite', 'cancel'] as const
const AFTER_UNDO = 'The prompt is back in the input. Type /undo to go further, or /redo.'

export async function showDiff({ conversation, output }: ChatControls, all: boolean): Promise<void> {
  const { files = [], uncovered = [] } = (await conversation.withSession((session) => changesOf(session, all))) ?? {}
  const total = files.length > 0 ? changesLine(files) : noChanges(all, '/diff')
  output.print([...diffLines(files, DIFF_LIMIT), total, ...uncoveredLines(uncovered)].join('\n'))
}

export async function undoInChat(chat: ChatControls, direction: Direction, dryRun: boolean): Promise<void> {
  const { conversation, output } = chat
  // Only a question gives up its place in line, so a prompt typed just after the command cannot overtake it.
  const blocked = await conversation.withSession(async (session) => {
    const plan = await planUndo(session, direction)
    if (!plan) return 'nothing'
    if (dryRun) output.print(undoLines(plan, 'dry-run').join('\n'))
    else if (plan.preview.conflicts.length > 0) return plan
    else await carryOut(chat, plan)
    return 'done'
  })
  if (blocked === 'done') return
  if (!blocked || blocked === 'nothing') return output.print(`There is nothing to ${direction}.`)

  const answer = await chat.ask(conflictLines(blocked).join('\n'), 'What about those files?', ANSWERS)
  if (!answer || answer === 'cancel') output.print(`The ${direction} is cancelled.`)
  else await conversation.withSession(() => carryOut(chat, blocked, answer))
}

async function carryOut({ output, offer }: ChatControls, plan: UndoPlan, onConflict?: OnConflict): Promise<void> {
  await plan.carryOut(onConflict)
  output.print(undoLines(plan, 'done', onConflict).join('\n'))
  if (plan.direction === 'redo') return
  output.print(style('dim', AFTER_UNDO))
  offer(plan.prompt)
}
