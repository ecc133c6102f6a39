import type { FileDiff, LoggedFile, Uncovered } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { fullLogOf, type ListedTurn } from './outside.ts'

export interface Changes {
  files: FileDiff[]
  /** The changes outside the worktree. They may hold secrets, so they come without their content. */
  outside: LoggedFile[]
  uncovered: Uncovered[]
}

export const NOTHING_CHANGED: Changes = { files: [], outside: [], uncovered: [] }

/** What the last turn that is not undone changed, or with `all`, the whole session. Undone files are left out. */
export async function changesOf(session: Session, runtime: Runtime, all: boolean): Promise<Changes> {
  const { turns, outside } = await fullLogOf(session, runtime)
  if (all) return { files: await session.diff(), outside, uncovered: turns.flatMap(({ uncovered }) => uncovered) }
  const last = turns.findLast(isInEffect)
  if (!last) return NOTHING_CHANGED
  const undone = new Set(last.files.flatMap(({ path, undone }) => (undone ? path : [])))
  const files = await session.diff(last.messageId)
  return {
    files: files.filter(({ file }) => !undone.has(file)),
    outside: last.outside.filter(({ undone }) => !undone),
    uncovered: last.uncovered,
  }
}

function isInEffect({ files, outside, conversationUndone }: ListedTurn): boolean {
  const all = [...files, ...outside]
  return all.length > 0 ? all.some(({ undone }) => !undone) : !conversationUndone
}
