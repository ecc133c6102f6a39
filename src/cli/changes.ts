import { appliedPatches, beginsTurn, type FileDiff, type Uncovered } from '../messages/index.ts'
import type { Session } from '../session/index.ts'
import { historyOf } from './undo.ts'

/** What the last turn that is not undone changed, or with `all`, the whole session. */
export async function changesOf(
  session: Session,
  all: boolean,
): Promise<{ files: FileDiff[]; uncovered: Uncovered[] }> {
  const { kept } = await historyOf(session)
  const messages = all ? kept : kept.slice(kept.findLastIndex(beginsTurn))
  return {
    files: messages[0] ? await session.diff(all ? undefined : messages[0].id) : [],
    uncovered: appliedPatches(messages).flatMap(({ uncovered }) => uncovered),
  }
}
