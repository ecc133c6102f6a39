// `/diff` and `/log` in the chat.
import type { ChatControls } from '../chat-controls.ts'
import { diffLines, totalLines } from '../render/diff.ts'
import { changesOf, NOTHING_CHANGED } from './changes.ts'
import { logLines, NO_TURNS } from './log-lines.ts'

/** Keeps a generated file from burying the conversation. */
const DIFF_LIMIT = { lines: 500, columns: 500 }

export async function showDiff({ conversation, output }: ChatControls, all: boolean): Promise<void> {
  const changes =
    (await conversation.withSession((session, runtime) => changesOf(session, runtime, all))) ?? NOTHING_CHANGED
  output.print([...diffLines(changes.files, DIFF_LIMIT), ...totalLines(changes, all, '/')].join('\n'))
}

export async function showLog({ conversation, output }: ChatControls, all: boolean): Promise<void> {
  const lines = await conversation.withSession((session, runtime) => logLines(session, runtime, all, '/'))
  output.print(lines?.join('\n') ?? NO_TURNS)
}
