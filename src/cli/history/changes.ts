import type { FileDiff, LoggedTurn, Uncovered } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'

export interface Changes {
  files: FileDiff[]
  uncovered: Uncovered[]
}

/** What the last turn that is not undone changed, or with `all`, the whole session. Undone files are left out. */
export async function changesOf(session: Session, all: boolean): Promise<Changes> {
  const turns = await session.log()
  if (all) return { files: await session.diff(), uncovered: turns.flatMap(({ uncovered }) => uncovered) }
  const last = turns.findLast(isInEffect)
  if (!last) return { files: [], uncovered: [] }
  const undone = new Set(last.files.flatMap(({ path, undone }) => (undone ? path : [])))
  const files = await session.diff(last.messageId)
  return { files: files.filter(({ file }) => !undone.has(file)), uncovered: last.uncovered }
}

function isInEffect({ files, conversationUndone }: LoggedTurn): boolean {
  return files.length > 0 ? files.some(({ undone }) => !undone) : !conversationUndone
}
