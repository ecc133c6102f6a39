import { type ReactNode, use, useCallback } from 'react'
import { useAnswer } from '../../hooks/use-answer.ts'
import { Failure } from '../controls/failure.tsx'
import { DiffView } from './diff-view.tsx'
import { SceneContext } from './scene.ts'

/** A diff that its turn's summary has left out. It is asked for when it is first shown. */
export function RequestedDiff({ messageId, path }: { messageId: string; path: string }): ReactNode {
  const { readDiff } = use(SceneContext)
  const ask = useCallback(async () => readDiff?.(messageId, path), [readDiff, messageId, path])
  const { value, failure, current, askAgain } = useAnswer(ask)
  if (value) return <DiffView patch={value.patch} />
  if (failure) return <Failure text={`The diff could not be loaded. ${failure}`} onRetry={askAgain} />
  return (
    <p className="card-note" role="status">
      {current ? 'This change has been undone.' : 'Loading the diff…'}
    </p>
  )
}
