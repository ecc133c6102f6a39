import { useCallback, useState } from 'react'
import type { Client, OnConflict, RevertPreview, RevertRequest, UnrevertOptions } from '../belay.ts'
import { useAnswer } from './use-answer.ts'

interface UndoPreview {
  preview?: RevertPreview
  failure?: string
  /** Whether `preview` is of the present request and choice. */
  ready: boolean
  onConflict?: OnConflict
  choose(onConflict: OnConflict): void
  refresh(): void
}

/** Keeps a preview of `request` up to date. A choice about conflicts holds only for the conflicts that it was made for. */
export function useUndoPreview(
  client: Client,
  sessionId: string,
  request: RevertRequest | UnrevertOptions,
): UndoPreview {
  const [choice, setChoice] = useState<{ value: OnConflict; conflicts: string | undefined }>()

  const ask = useCallback(async () => {
    const previewWith = (onConflict?: OnConflict): Promise<RevertPreview> =>
      'messageId' in request
        ? client.previewRevert(sessionId, { ...request, onConflict })
        : client.previewUnrevert(sessionId, { ...request, onConflict })
    const undecided = await previewWith()
    const conflicts = JSON.stringify(undecided.conflictDetails)
    if (choice?.conflicts !== conflicts) return { preview: undecided, conflicts }
    const decided = await previewWith(choice.value)
    // If a file changed between the two, the older token makes the undo refuse.
    return { preview: decided.token === undecided.token ? decided : undecided, conflicts }
  }, [client, sessionId, request, choice])

  const { value, failure, current, askAgain } = useAnswer(ask)
  return {
    preview: value?.preview,
    failure,
    ready: current && !failure,
    onConflict: choice?.conflicts === value?.conflicts ? choice?.value : undefined,
    choose: (onConflict) => setChoice({ value: onConflict, conflicts: value?.conflicts }),
    refresh: askAgain,
  }
}
