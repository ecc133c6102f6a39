import { useCallback, useRef } from 'react'
import type { Client, LoggedTurn, RevertPreview } from '../belay.ts'
import { needsBoundary } from '../state/earlier.ts'
import type { Live } from '../state/live.ts'
import { type KnownLog, updateLog } from '../state/log.ts'
import { earliestPoint } from '../state/undo.ts'
import { useAnswer } from './use-answer.ts'

interface UndoState {
  /** The log, by the id of each turn's prompt. */
  turns?: ReadonlyMap<string, LoggedTurn>
  /** The runtime's report of what the pending undo has left in effect. Absent until it is known. */
  standing?: RevertPreview
}

/** Asks the server what is undone, whenever a turn ends or an idle session changes. */
export function useUndoState(client: Client, live: Live, reconnecting: boolean | undefined): UndoState {
  const { info, messages, cursor, status } = live
  const idle = status === 'idle'
  // Each answer reads all that is undone, so nothing is asked while page after page is loaded.
  const id = needsBoundary(live) ? undefined : info?.id
  const changed = idle ? messages : messages.findLast(({ outcome }) => outcome)
  const idleInfo = idle && id ? info : undefined

  const known = useRef<KnownLog>(undefined)

  // biome-ignore lint/correctness/useExhaustiveDependencies: the log changes with these, and is asked for again after an outage
  const askLog = useCallback(async () => {
    if (!id) return undefined
    known.current = await updateLog(
      client,
      { id, cursor, messages, hasPendingUndo: Boolean(info?.revert) },
      known.current,
    )
    return known.current
  }, [client, id, cursor, changed, idleInfo, reconnecting])

  // An undo of the conversation alone changes no file, so its preview lists all that is still in effect. Unlike the log,
  // it knows of changes outside the worktree, of pushed commits, and of a boundary in the middle of a turn.
  // biome-ignore lint/correctness/useExhaustiveDependencies: as above
  const askStanding = useCallback(async () => {
    if (!idleInfo?.revert || idleInfo.unfinishedUndo) return undefined
    return client.previewRevert(idleInfo.id, { ...earliestPoint(messages, idleInfo.revert), only: 'conversation' })
  }, [client, changed, idleInfo, reconnecting])

  const log = useAnswer(askLog).value
  const standing = useAnswer(askStanding)
  return {
    turns: log?.id === id ? log?.turns : undefined,
    standing: standing.current && !standing.failure ? standing.value : undefined,
  }
}
