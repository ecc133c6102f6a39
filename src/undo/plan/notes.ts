// The report's notes: where a change would have gone unseen, and what to do next.

import { posix } from 'node:path'
import type { Message, PatchPart, PathChange, ToolPart } from '../../messages/index.ts'
import { callsIn, foldedNames, LOCK_FILES, mayHaveRun, patchesIn } from '../../messages/index.ts'
import type { SnapshotTracker } from '../../snapshot/index.ts'
import { BASIC_FILE_SYSTEM_NOTE } from '../operations.ts'
import { listOf, quoted } from '../wording.ts'

interface NotesInput {
  messages: readonly Message[]
  /** What the undo or redo changes. */
  changes: readonly PathChange[]
  unclaimed: string[]
  /** The unclaimed paths that go back. */
  named: string[]
  tracker: SnapshotTracker
}

export function notesOf({ messages, changes, unclaimed, named, tracker }: NotesInput): string[] {
  const patches = patchesIn(messages)
  const unwatched = [...new Set(patches.flatMap(({ unwatched = [] }) => unwatched))]
  const described = new Set(patches.flatMap(({ how, calls }) => (how ? calls : [])))
  const isOldCommand = (call: ToolPart): boolean => call.name === 'shell' && mayHaveRun(call) && !described.has(call.id)
  const wasBasic = patches.some(({ how }) => how === 'compared-basic') || callsIn(messages).some(isOldCommand)
  const wasCompared = wasBasic || patches.some(({ how }) => how === 'compared')
  const places = [...unwatched.map((path) => `${path}/`), ...(wasBasic ? ['ignored folders', "git's state"] : [])]
  const unlogged = patches.flatMap(({ how, background = [] }) => (how === 'logged' ? [] : background))
  const commands = new Set(unlogged.map(({ command }) => quoted(command)))
  const ceded = [...new Set(patches.flatMap(({ ceded = [] }) => ceded))]
  const notes = [
    ...reinstallNotes(changes, unwatched),
    unclaimed.length > 0 && unclaimedNote(unclaimed, patches),
    named.length > 0 && `Named by you, though not changed by the agent's commands: ${listOf(foldedNames(named), 8)}.`,
    wasCompared
      ? `Not watched while commands ran: ${places.length > 0 ? `${listOf(places, 8)}, ` : ''}anything outside the project, and the network.`
      : patches.some(({ how }) => how === 'logged') &&
        'Not watched while commands ran: temporary folders, caches, and the network.',
    ceded.length > 0 &&
      `Not taken back, as the work of another session's command that ran at the same time: ${listOf(ceded, 8)}.`,
    commands.size > 0 && `Not watched: what ${listOf([...commands], 3)} wrote in the background between calls.`,
    !tracker.undo && BASIC_FILE_SYSTEM_NOTE,
  ]
  return notes.filter((note) => typeof note === 'string')
}

function unclaimedNote(unclaimed: readonly string[], patches: readonly PatchPart[]): string {
  const saved = new Set(patches.flatMap(({ onRequest }) => onRequest?.changes ?? []).map(({ path }) => path))
  const names = foldedNames(unclaimed).map((name) => (name === '.git' ? "git's state" : name))
  const offer = unclaimed.some((path) => saved.has(path)) ? ' Such a file goes back only if you name it.' : ''
  return `Changed meanwhile, but not by the agent's commands: ${listOf(names, 8)}.${offer}`
}

/** A lock file that goes back no longer describes the folder that was installed from it. */
export function reinstallNotes(changes: readonly PathChange[], unwatched: readonly string[]): string[] {
  return changes.flatMap(({ path }) => {
    const name = posix.basename(path)
    const lock = Object.hasOwn(LOCK_FILES, name) ? LOCK_FILES[name] : undefined
    const folder = lock && posix.join(posix.dirname(path), lock.folder)
    if (!folder || changes.some((change) => change.path.startsWith(`${folder}/`))) return []
    if (!(posix.isAbsolute(path) || unwatched.includes(folder))) return []
    return `${path} changes, but ${folder} does not, so it needs installing again. Run ${lock.command}.`
  })
}
