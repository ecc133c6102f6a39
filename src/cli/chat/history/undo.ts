// `/undo` and `/redo` in the chat.
import { Command } from 'commander'
import { hasCode, type RevertPreview, textOf, type UnrevertOptions } from '../../../messages/index.ts'
import type { Runtime, Session } from '../../../session/index.ts'
import { UsageError } from '../../exit.ts'
import { endedNotes, howToFinishInChat, trashNote, withAdvice } from '../../history/advice.ts'
import { addUndoFlags, type Direction, type UndoFlags } from '../../history/flags.ts'
import { planUndo, type UndoPlan, type UndoRequest } from '../../history/plan.ts'
import { abandonLines, reportLines } from '../../history/report-lines.ts'
import { sessionsIn, trashOf } from '../../history/trash.ts'
import { isNotice } from '../../render/prompts.ts'
import { wordsOf } from '../../shell-words.ts'
import { style } from '../../terminal/index.ts'
import type { ChatControls } from '../controls.ts'
import { parseOptions } from '../options.ts'

const ANSWERS = ['skip', 'overwrite', 'cancel'] as const
const AFTER_UNDO = 'The prompt is back in the input. Type /undo to go further, or /redo.'

interface UndoContext {
  session: Session
  runtime: Runtime
  /** Fires when the person asks for a stop. */
  signal: AbortSignal
}

/** An undo that waits for the person to decide. */
export interface Question {
  plan: UndoPlan
  preview: RevertPreview
}

/** The flags of `/undo` or `/redo`, and the values that those take. */
export function undoWords(direction: Direction): string[] {
  const { options } = addUndoFlags(new Command(), direction)
  return options.flatMap(({ long = '', argChoices }) => argChoices?.map((choice) => `${long} ${choice}`) ?? long)
}

export async function undoInChat(chat: ChatControls, direction: Direction, argument: string): Promise<void> {
  const { conversation, output } = chat
  const parsed = parseOptions<UndoFlags>(
    addUndoFlags(new Command(`/${direction}`), direction),
    wordsOf(argument),
    output,
  )
  if (!parsed) return
  const request = { ...parsed.flags, paths: parsed.args, folder: conversation.worktree, askedAt: Date.now() }

  // Planning and undoing are one job, so a prompt typed just after the command waits. Only a question lets it in between.
  let next = await asUndo(chat, direction, (context) => begin(chat, context, direction, request))
  if (!next) await conversation.current.inOrder((runtime) => sayNothingToDo(chat, runtime, direction))
  while (next && next !== 'done') {
    const question = next
    const decided = await ask(chat, question)
    if (!decided) return output.print(`The ${direction} is cancelled.`)
    next = await carryOutAsShown(chat, question, decided)
  }
}

/** Runs `job` in its turn, where Esc and Ctrl+C can stop it. Gives `undefined` before the first prompt. */
function asUndo<T>(
  { conversation, output }: ChatControls,
  direction: Direction,
  job: (context: UndoContext) => Promise<T>,
): Promise<T | undefined> {
  const status = style('dim', `${direction === 'undo' ? 'Undoing' : 'Redoing'} · Ctrl+C stops`)
  return conversation.current.withSession((session, runtime) => {
    output.live(() => [status])
    return conversation
      .undoing((signal) => job({ session, runtime, signal }))
      .catch(async (error) => Promise.reject(await withAdvice(error, session, howToFinishInChat)))
      .finally(() => output.live(undefined))
  })
}

async function begin(
  chat: ChatControls,
  { session, runtime, signal }: UndoContext,
  direction: Direction,
  request: UndoRequest,
): Promise<Question | 'done'> {
  const { output } = chat
  if (request.abandon) {
    if (request.paths?.length) throw new UsageError('--abandon takes no paths.')
    output.print(abandonLines(await session.abandonUndo()).join('\n'))
    return 'done'
  }
  const plan = await planUndo(session, runtime, direction, request)
  if (!plan) await sayNothingToDo(chat, runtime, direction)
  else if (request.dryRun) output.print(reportLines(plan, await plan.preview(), 'dry-run', '/').join('\n'))
  else if (signal.aborted && !request.retry && !request.skip) output.print(`The ${direction} is cancelled.`)
  else {
    try {
      showResult(chat, plan, await plan.carryOut())
    } catch (error) {
      if (!hasCode(error, 'revert-conflict')) throw error
      for (const note of endedNotes(error)) output.print(style('yellow', note))
      return { plan, preview: await plan.preview() }
    }
  }
  return 'done'
}

async function sayNothingToDo(
  { conversation, output }: ChatControls,
  runtime: Runtime,
  direction: Direction,
): Promise<void> {
  const trash = direction === 'redo' ? await trashOf(await sessionsIn(runtime, conversation.worktree)) : []
  output.print([`There is nothing to ${direction}.`, ...(trash.length > 0 ? [trashNote('/')] : [])].join('\n'))
}

/** Gives `undefined` if the person cancels. */
async function ask(chat: ChatControls, { plan, preview }: Question): Promise<UnrevertOptions | undefined> {
  const subject = reportLines(plan, preview, 'refusal', '/').join('\n')
  if (preview.conflicts.length === 0) {
    return (await chat.ask(subject, 'Go ahead?', ['yes', 'no'])) === 'yes' ? {} : undefined
  }
  const answer = await chat.ask(subject, 'What about the conflicts?', ANSWERS)
  return answer && answer !== 'cancel' ? { onConflict: answer } : undefined
}

/** An answer holds only for the preview that it was given to. If that is stale, the new one is the next question. */
export async function carryOutAsShown(
  chat: ChatControls,
  { plan, preview }: Question,
  decided: UnrevertOptions,
): Promise<Question | 'done' | undefined> {
  return asUndo(chat, plan.direction, async () => {
    try {
      showResult(chat, plan, await plan.carryOut({ ...decided, expect: preview.token }))
      return 'done'
    } catch (error) {
      if (!hasCode(error, 'preview-stale')) throw error
      chat.output.gap()
      for (const note of endedNotes(error)) chat.output.print(style('yellow', note))
      chat.output.print(
        style('yellow', 'Things have changed since that preview, so no file was touched. This is how they stand now.'),
      )
      return { plan, preview: await plan.preview() }
    }
  })
}

function showResult({ output, offer }: ChatControls, plan: UndoPlan, report: RevertPreview): void {
  const { direction, only, prompt } = plan
  output.gap()
  output.print(reportLines(plan, report, 'done', '/').join('\n'))
  // The prompt is offered only if it has left the conversation, and the person wrote it.
  if (direction === 'redo' || only === 'files' || only === 'paths' || !prompt || isNotice(prompt)) return
  output.print(style('dim', AFTER_UNDO))
  offer(textOf(prompt))
}
