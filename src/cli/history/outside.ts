// The recorded changes outside the worktree, which `session.log()` and `session.diff()` leave out.
import type { LoggedFile, LoggedTurn, PathChange } from '../../messages/index.ts'
import { appliedPatches, changesFile, netChanges, patchesIn, turnAround, withoutPaths } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { pendingPaths } from '../../undo/index.ts'

export interface ListedTurn extends LoggedTurn {
  /** Their paths are absolute. */
  outside: LoggedFile[]
}

export interface FullLog {
  turns: ListedTurn[]
  /** The net change of all turns outside the worktree, without what is undone. */
  outside: LoggedFile[]
}

export async function fullLogOf(session: Session, runtime: Runtime): Promise<FullLog> {
  const [log, messages] = [await session.log(), await session.messages()]
  const pending = pendingPaths(await runtime.programs.read(session.id), messages)
  const inEffect = (some: typeof messages): PathChange[] =>
    appliedPatches(some).flatMap((patch) => withoutPaths(patch, pending[patch.id]).outside ?? [])
  const turns = log.map((turn) => {
    const own = turnAround(messages, turn.messageId)
    const all = patchesIn(own).flatMap(({ outside = [] }) => outside)
    return { ...turn, outside: listed(all, inEffect(own)) }
  })
  const staying = inEffect(messages)
  return { turns, outside: listed(staying, staying) }
}

function listed(changes: readonly PathChange[], inEffect: readonly PathChange[]): LoggedFile[] {
  const staying = new Set(inEffect.map(({ path }) => path))
  return netChanges(changes)
    .filter(changesFile)
    .map(({ path, before, after }) => ({
      path,
      status: before?.hash ? (after?.hash ? 'modified' : 'deleted') : 'added',
      undone: !staying.has(path),
    }))
}
