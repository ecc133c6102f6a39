import type { Message } from '../message.ts'
import { beginsTurn, textOf } from '../message.ts'
import type { RunStatus } from '../outcome.ts'
import type { RevertMark } from '../session.ts'
import { splitAt } from './boundary.ts'
import { effectsIn, lastingOf } from './effects.ts'
import type { FileDiff, Uncovered } from './patch.ts'
import { changesFile, netChanges } from './patch.ts'
import type { UndonePaths } from './undone.ts'
import { appliedPatches, patchesIn, pathsOf, uncoveredIn, withoutPaths } from './undone.ts'

/** One turn, as `session.log()` lists it. */
export interface LoggedTurn {
  /** From 1. An undo that becomes final frees the numbers of the turns that it deletes. */
  number: number
  messageId: string
  createdAt: number
  prompt: string
  /** Absent while it runs. */
  status?: RunStatus
  files: LoggedFile[]
  /** The `.git` of each repository whose state it changed. */
  git: { path: string; undone: boolean }[]
  uncovered: Uncovered[]
  /** A pending undo has taken its prompt out of the conversation. */
  conversationUndone: boolean
}

export interface LoggedFile {
  path: string
  status: FileDiff['status']
  /** Whether an undo, pending or final, has taken all of the turn's changes to it back. */
  undone: boolean
}

/** Lists the turns of a conversation. `pending` is what the pending undo `mark` has taken back. */
export function logOf(messages: readonly Message[], mark: RevertMark | undefined, pending: UndonePaths): LoggedTurn[] {
  const kept = new Set((mark && mark.only !== 'files' ? splitAt(messages, mark).kept : messages).map(({ id }) => id))
  const starts = messages.flatMap((message, index) => (beginsTurn(message) ? [{ message, index }] : []))
  return starts.map(({ message, index }, at) => {
    const turn = messages.slice(index, starts[at + 1]?.index)
    const patches = patchesIn(turn)
    const inEffect = new Set(appliedPatches(turn).flatMap((patch) => pathsOf(withoutPaths(patch, pending[patch.id]))))
    const repositories = new Set(patches.flatMap(({ git = [] }) => git.map(({ path }) => path)))
    return {
      number: at + 1,
      messageId: message.id,
      createdAt: message.createdAt,
      prompt: textOf(message),
      ...(message.outcome && { status: message.outcome.status }),
      files: netChanges(patches.flatMap(({ changes }) => changes))
        .filter(changesFile)
        .map(({ path, before, after }) => ({
          path,
          status: before?.hash ? (after?.hash ? 'modified' : 'deleted') : 'added',
          undone: !inEffect.has(path),
        })),
      git: [...repositories].map((path) => ({ path, undone: !inEffect.has(path) })),
      uncovered: [...uncoveredIn(turn), ...lastingOf(effectsIn(turn))],
      conversationUndone: !kept.has(message.id),
    }
  })
}
