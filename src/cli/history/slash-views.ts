// `/diff` and `/log` in the chat.
import type { ChatControls } from '../chat-controls.ts'
import { diffLines, totalLines } from '../render/diff.ts'
import { changesOf } from './changes.ts'
import { logLines, NO_TURNS } from './log-lines.ts'

/** Keeps a generated file from burying the conversation. */
const DIFF_LIMIT = { lines: 500, columns: 500 }

export async function showDiff({ conversation, output }: ChatControls, all: boolean): Promise<void> {
  const { files = [], uncovered = [] } = (await conversation.withSession((session) => changesOf(session, all))) ?? {}
  output.print([...diffLines(files, DIFF_LIMIT), ...totalLines(files, uncovered, all, '/')].join('\n'))
}

export async function showLog({ conversation, output }: ChatControls, all: boolean): Promise<void> {
  const lines = await conversation.withSession((session) => logLines(session, all, '/'))
  output.print(lines?.join('\n') ?? NO_TURNS)
}
