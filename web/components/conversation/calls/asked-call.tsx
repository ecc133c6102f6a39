import type { ReactNode } from 'react'
import { type PendingChange, type PendingPermission, revealed } from '../../../belay.ts'
import type { Answer } from '../../../hooks/use-answer.ts'
import { DiffView } from '../diff-view.tsx'
import { ExactText } from '../exact-text.tsx'
import { Arguments } from './arguments.tsx'

interface AskedCallProps {
  question: PendingPermission
  /** What the server says that the call would do to a file. */
  change: Answer<PendingChange | undefined>
}

/** All that a call would do. Nothing in it is cut short or scrolls by itself. */
export function AskedCall({ question: { name, args }, change: { value: change, failure } }: AskedCallProps): ReactNode {
  if (!change) {
    return (
      <div className="asked">
        {failure && <p>What this would change cannot be shown. {revealed(failure)}</p>}
        <Arguments args={args} />
      </div>
    )
  }
  const verb = change.status === 'added' ? 'Creates' : name === 'write' ? 'Replaces all of' : 'Changes'
  return (
    <div className="asked">
      <p>
        {verb}{' '}
        <code>
          <ExactText text={change.path} />
        </code>
        .{change.private && ' The file may hold secrets, so what it has now is not shown.'}
        {change.patch === undefined && ' The diff is too large to show.'}
      </p>
      {change.patch === undefined || change.private ? (
        <Arguments args={args} />
      ) : (
        <DiffView patch={change.patch} whole />
      )}
    </div>
  )
}
