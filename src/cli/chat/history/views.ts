// `/diff` and `/log` in the chat.

import { UsageError } from '../../exit.ts'
import { type Changes, changesOf, NOTHING_CHANGED } from '../../history/changes.ts'
import { logLines, NO_TURNS } from '../../history/log-lines.ts'
import { diffLines, totalLines } from '../../render/diff.ts'
import { wordsOf } from '../../shell-words.ts'
import type { ChatControls } from '../controls.ts'

/** Keeps a generated file from burying the conversation. */
const DIFF_LIMIT = { files: 200, lines: 500, columns: 500 }

export async function showDiff({ conversation, output }: ChatControls, argument: string): Promise<void> {
  const words = wordsOf(argument)
  const paths = words.filter((word) => word !== '--all')
  if (paths.some((path) => path.startsWith('-'))) throw new UsageError('Only --all and paths can follow this command.')
  const request = { all: paths.length < words.length, paths, folder: conversation.worktree }
  const linesOf = async (changes: Changes): Promise<string[]> => {
    const lines: string[] = []
    for await (const some of diffLines(changes, DIFF_LIMIT)) lines.push(...some)
    return lines.concat(totalLines(changes, request.all, '/'))
  }
  const lines = await conversation.current.withSession(async (session, runtime) =>
    linesOf(await changesOf(session, runtime, request)),
  )
  output.print((lines ?? (await linesOf(NOTHING_CHANGED))).join('\n'))
}

export async function showLog({ conversation, output }: ChatControls, all: boolean): Promise<void> {
  const lines = await conversation.current.withSession((session, runtime) => logLines(session, runtime, all, '/'))
  output.print(lines?.join('\n') ?? NO_TURNS)
}
