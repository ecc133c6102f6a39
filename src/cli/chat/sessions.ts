// `/resume` and `/rename` in the chat.
import { UsageError } from '../exit.ts'
import { fileName, oneLine, timeOf } from '../render/words.ts'
import { isOfThisMachine } from '../setup/places.ts'
import type { ListedSession } from '../setup/session-choice.ts'
import { listAll } from '../setup/sessions.ts'
import type { ChatControls } from './controls.ts'

const MINUTE_MS = 60_000

export async function resumeInChat(chat: ChatControls, named: string): Promise<void> {
  const { conversation, output } = chat
  const id = named || (await pickSession(chat))
  if (id === undefined) return
  if (id === conversation.session?.id) return output.print('This is that session.')
  await conversation.open(async (runtime) => {
    const session = await runtime.openSession(id)
    const info = await session.info()
    // The agent's instructions, rules and MCP servers were loaded for this folder.
    if (info.worktree === conversation.worktree && isOfThisMachine(info)) return session
    const place = fileName(info.worktree ?? 'no folder')
    throw new UsageError(`That session works elsewhere, in ${place}. Start a chat for it with --session ${session.id}`)
  }, true)
  await chat.arrive()
}

async function pickSession({ conversation, output, pick }: ChatControls): Promise<string | undefined> {
  const sessions = await conversation.current.inOrder((runtime) => listAll(runtime, conversation.worktree))
  const currentId = conversation.session?.id
  const start = sessions.findIndex(({ id }) => id !== currentId)
  if (start < 0) return void output.print('This folder has no other session.')
  return pick({
    title: 'Resume which session?',
    choices: sessions.map((session) => ({
      value: session.id,
      label: oneLine(session.title) || session.id,
      detail: [
        ageOf(session.updatedAt),
        session.forkedFrom && 'fork',
        session.id === currentId ? 'current' : stateOf(session),
      ]
        .filter(Boolean)
        .join(' · '),
    })),
    start,
    keys: 'Type to filter · Enter resumes · Esc closes',
  })
}

function stateOf({ status, program }: ListedSession): string | undefined {
  if (status.type === 'waiting') return 'waits for an answer'
  return status.type !== 'idle' || program !== undefined ? 'busy' : undefined
}

function ageOf(at: number): string {
  const minutes = Math.floor((Date.now() - at) / MINUTE_MS)
  const hours = Math.floor(minutes / 60)
  if (minutes < 1) return 'just now'
  if (hours < 1) return `${minutes} min ago`
  if (hours < 48) return `${hours} h ago`
  return hours < 30 * 24 ? `${Math.floor(hours / 24)} days ago` : timeOf(at)
}

export async function renameInChat({ conversation, output }: ChatControls, title: string): Promise<void> {
  if (!title) throw new UsageError('Say what to call it: /rename TITLE')
  const info = await conversation.current.withSession((session) => session.update({ title }))
  output.print(
    info ? `The session is now called: ${oneLine(info.title)}` : 'Send a prompt first. That begins the session.',
  )
}
