// `undo --outside` after an undo that left changes outside the worktree finishes that undo.
import { resolve } from 'node:path'
import type { Message, RevertOptions } from '../../messages/index.ts'
import { appliedPatches, databaseOf, pathsOf, splitAt } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { isWithin } from '../setup/folders.ts'

/** The options that repeat the pending undo, if it has left changes outside the worktree. */
export async function repeatForOutside(
  session: Session,
  runtime: Runtime,
  messages: readonly Message[],
): Promise<RevertOptions | undefined> {
  const { info, pendingUndo } = await runtime.programs.read(session.id)
  const { revert, worktree = '/' } = info
  if (!revert) return undefined
  const from = revert.someFiles ? revert.someFiles.allFrom : revert.only === 'conversation' ? revert.files : revert
  if (!from) return undefined
  const { messageId, partId } = from
  const isWhole = !revert.only && messageId === revert.messageId && partId === revert.partId

  // A repeated undo forgets what was kept and meets the skipped conflicts again, so both are named once more.
  const placeOf = (path: string): string => databaseOf(resolve(worktree, path))
  const changed = appliedPatches(splitAt(messages, from).undone).flatMap(pathsOf).map(placeOf)
  const left = [...(pendingUndo?.choices?.kept ?? []), ...(revert.skipped ?? [])]
  const keep = left.filter((name) => changed.some((path) => isWithin(placeOf(name), path)))

  // It would also run the compensations that were declined or skipped.
  const repeat: RevertOptions = { messageId, partId, only: isWhole ? undefined : 'files', keep, effects: false }
  const { stays } = await session.previewRevert(repeat)
  return stays.some(({ reason }) => reason === 'outside') ? repeat : undefined
}
