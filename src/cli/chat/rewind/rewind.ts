// `/rewind`: pickers that put an undo together. Each shows the runtime's preview of what is highlighted.
import type { LoggedTurn } from '../../../messages/index.ts'
import type { UndoFlags } from '../../history/flags.ts'
import { historyOf } from '../../history/turns.ts'
import { promptLine } from '../../render/prompts.ts'
import { count } from '../../render/words.ts'
import type { Choice } from '../../terminal/picker.ts'
import type { ChatControls } from '../controls.ts'
import { carryOutAsShown } from '../history/undo.ts'
import { Previews } from './previews.ts'
import { Ticks } from './ticks.ts'

const PARTS = { both: 'Files and chat', files: 'Files only', conversation: 'Chat only' } as const

type Action = keyof typeof PARTS | 'choose'

export async function rewind(chat: ChatControls): Promise<void> {
  const turns = await chat.conversation.current.withSession(async (session) => {
    const [log, history] = [await session.log(), await historyOf(session)]
    const prompts = new Map(history.turns.map((message) => [message.id, promptLine(message)]))
    const choices = log.map((turn) => choiceOf(turn, prompts.get(turn.messageId) ?? ''))
    return { choices, start: history.conversation.next }
  })
  if (!turns?.choices.length) return chat.output.print('There is no turn to rewind to.')

  const previews = new Previews(chat.conversation)
  for (let { start } = turns; ; ) {
    const turn = await chat.pick({
      title: 'Rewind to before which turn?',
      choices: turns.choices,
      start,
      keys: 'Type to filter · Enter goes on to the options · Esc closes',
      preview: ({ messageId }) => previews.lines({ to: messageId }),
    })
    if (!turn || (await rewindTo(chat, previews, turn)) === 'done') return
    start = turn.number - 1
  }
}

function choiceOf(turn: LoggedTurn, prompt: string): Choice<LoggedTurn> {
  const { number, files, git, status, conversationUndone } = turn
  const facts = [
    files.length > 0 && count(files.length, 'file'),
    git.length > 0 && 'git',
    status !== 'completed' && status,
    conversationUndone && 'undone',
  ]
  return { value: turn, label: `${number}  ${prompt}`, detail: facts.filter(Boolean).join(' · ') }
}

async function rewindTo(chat: ChatControls, previews: Previews, turn: LoggedTurn): Promise<'done' | 'back'> {
  const to = turn.messageId
  const ticks = new Ticks((await previews.of({ to })).preview)
  const flagsOf = (action: Action): UndoFlags => {
    if (action === 'conversation') return { to, only: action, effects: ticks.flags.effects }
    return { to, ...ticks.flags, ...(action === 'files' && { only: action }) }
  }
  const choices: Choice<Action>[] = [
    ...Object.entries(PARTS).map(([value, label]) => ({ value: value as Action, label })),
    ...(ticks.choices.length > 0 ? [{ value: 'choose' as const, label: 'Choose files…' }] : []),
  ]
  for (let start = 0; ; ) {
    const action = await chat.pick({
      title: `Take back what, from turn ${turn.number} on?`,
      choices,
      start,
      keys: 'Enter does what is shown · Esc goes back',
      preview: (action) => previews.lines(flagsOf(action)),
      needsPreview: (action) => action !== 'choose',
    })
    if (!action) return 'back'
    if (action === 'choose') {
      await chooseFiles(chat, ticks, () => previews.lines(flagsOf('both')))
      continue
    }
    // The highlight must not jump to another action when the person is asked again.
    start = choices.findIndex(({ value }) => value === action)
    const flags = await settleConflicts(chat, previews, flagsOf(action))
    if (!flags) continue
    const next = await carryOutAsShown(chat, await previews.of(flags), {})
    if (!next || next === 'done') return 'done'
    previews.forget()
  }
}

async function chooseFiles({ pick }: ChatControls, ticks: Ticks, preview: () => Promise<string[]>): Promise<void> {
  await pick({
    title: 'What is ticked goes back.',
    choices: ticks.choices,
    keys: 'Space ticks or unticks · type to filter · Enter or Esc returns',
    ticks,
    preview,
  })
}

/** The flags with the person's choice about any conflicts, or `undefined` if they go back. */
async function settleConflicts(
  { pick }: ChatControls,
  previews: Previews,
  flags: UndoFlags,
): Promise<UndoFlags | undefined> {
  const { conflicts } = (await previews.of(flags)).preview
  if (conflicts.length === 0) return flags
  const them = conflicts.length === 1 ? 'it' : 'them'
  return pick<UndoFlags>({
    title: `Later changes are in the way in ${count(conflicts.length, 'file')}.`,
    choices: [
      { value: { ...flags, onConflict: 'skip' }, label: `Leave ${them}, and take back the rest` },
      {
        value: { ...flags, onConflict: 'overwrite' },
        label: `Overwrite ${them}`,
        detail: 'the trash keeps what is replaced',
      },
    ],
    keys: 'Enter does what is shown · Esc goes back',
    preview: (decided) => previews.lines(decided),
    needsPreview: () => true,
  })
}
