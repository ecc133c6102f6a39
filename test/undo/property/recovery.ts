// What a person wrote is on disk, or can be brought back. This really brings it back, so it ends a sequence.
import assert from 'node:assert/strict'
import type { Session } from '../../../src/exports/session.ts'
import { type History, removedLines } from './history.ts'
import { isGitSlot, isWithin, linesOf, readState, type State } from './state.ts'

/** A version of a file that an undo or a redo replaced, and the item that the trash gave it. */
export interface Trashed {
  session: Session
  id: string
  value: string
}

const personsLines = (value?: string) => linesOf(value).filter((line) => /^(person|SECRET)-/.test(line))
const allPersonsLines = (state: State) =>
  new Set([...state].flatMap(([slot, value]) => (isGitSlot(slot) ? [] : personsLines(value))))

/**
 * The person's lines that are no longer on disk, each with the paths that it was removed from. Left out are those that
 * the person removed, those that a compared command destroyed in `node_modules`, and those in `unseen`.
 */
function missingLines({ history: { events, now }, unseen, isLogged }: Ending): Map<string, Set<string>> {
  const missing = new Map<string, Set<string>>()
  const excused = new Set([...unseen, ...allPersonsLines(now)])
  for (const { actor, changes } of events) {
    for (const change of changes.filter(({ slot }) => !isGitSlot(slot))) {
      const isUncovered =
        !isLogged && actor.kind === 'agent' && !actor.declared && isWithin('node_modules', change.slot)
      for (const line of removedLines(change).filter((line) => personsLines(change.before).includes(line))) {
        if (actor.kind === 'person' || isUncovered) excused.add(line)
        missing.set(line, (missing.get(line) ?? new Set()).add(change.slot))
      }
    }
  }
  for (const line of excused) missing.delete(line)
  return missing
}

interface Ending {
  worktree: string
  history: History
  sessions: Session[]
  trashed: Trashed[]
  /**
   * The lines that were written and destroyed while one command ran, so that no comparison could see them. Under the
   * log, they are those written to a file that the command had open.
   */
  unseen: ReadonlySet<string>
  isLogged: boolean
}

export async function checkRecovery(ending: Ending): Promise<void> {
  const { worktree, sessions, trashed } = ending
  const missing = missingLines(ending)
  const look = () => {
    const state = readState(worktree)
    for (const line of allPersonsLines(state)) missing.delete(line)
    return state
  }
  const tried = new Set<string>()
  const restore = async (session: Session, id: string) => {
    const to = `restored-${tried.add(id).size}`
    await session.restoreFromTrash(id, { to })
    return look().get(to)
  }

  // The oldest item has lived through the most, so it is restored even if nobody needs it.
  for (const [index, { session, id, value }] of trashed.entries()) {
    if (index === 0 || linesOf(value).some((line) => missing.has(line)))
      assert.equal(await restore(session, id), value, 'The trash gave back another version than the one replaced.')
  }
  const isWanted = (path: string) => [...missing.values()].some((paths) => paths.has(path))
  const searchTrash = async () => {
    for (const session of sessions) {
      for (const { id, path } of missing.size > 0 ? await session.trash() : [])
        if (isWanted(path) && !tried.has(id)) await restore(session, id)
    }
  }
  await searchTrash()

  // The messages only say which undos are worth trying. Whether a line is back is read from the disk.
  for (const session of sessions) {
    for (const { id: messageId, parts } of missing.size > 0 ? (await session.messages()).reverse() : []) {
      for (const patch of parts.filter((part) => part.type === 'patch').reverse()) {
        const paths = patch.changes
          .map(({ path }) => path)
          .filter((path) => isWanted(path) && !patch.undone?.includes(path))
        if (paths.length === 0 || patch.reverted) continue
        if ((await session.info()).revert) await session.unrevert({ onConflict: 'overwrite' })
        look()
        await session.revert({ messageId, partId: patch.calls[0] ?? patch.id, paths, onConflict: 'overwrite' })
        look()
      }
    }
  }
  // Those undos put the versions that they passed over in the trash.
  await searchTrash()
  for (const [line, paths] of missing) assert.fail(`A person's line cannot be brought back: ${line} in ${[...paths]}`)
}
