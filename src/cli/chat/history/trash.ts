import { Command } from 'commander'
import { UsageError } from '../../exit.ts'
import { addRestoreFlags, type RestoreFlags } from '../../history/flags.ts'
import { restore, sessionsIn, trashOf } from '../../history/trash.ts'
import { restoredLines, trashLines } from '../../history/trash-lines.ts'
import { wordsOf } from '../../shell-words.ts'
import type { ChatControls } from '../controls.ts'
import { parseOptions } from '../options.ts'

const LISTED = 40

/** `/trash` and `/trash restore`, for all of the folder's sessions. */
export async function trashInChat({ conversation, output }: ChatControls, argument: string): Promise<void> {
  const [verb, ...words] = wordsOf(argument)
  if (verb !== undefined && verb !== 'restore') throw new UsageError('Type /trash, or /trash restore PATH.')
  const parsed = parseOptions<RestoreFlags>(addRestoreFlags(new Command('/trash restore')), words, output)
  if (!parsed) return
  const { worktree } = conversation
  await conversation.current.inOrder(async (runtime) => {
    const trash = await trashOf(await sessionsIn(runtime, worktree))
    if (!verb) return output.print(trashLines(trash, '/', LISTED).join('\n'))
    const request = { ...parsed.flags, path: parsed.args[0], folder: worktree, worktree }
    output.print(restoredLines(await restore(trash, request)).join('\n'))
  })
}
