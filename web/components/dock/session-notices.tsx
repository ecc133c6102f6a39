import { Clock, LoaderCircle, ShieldAlert, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { promptText } from '../../belay.ts'
import { delayOf } from '../../state/account.ts'
import type { Live } from '../../state/live.ts'
import { Button } from '../controls/button.tsx'
import { Notice } from '../controls/notice.tsx'

interface SessionNoticesProps {
  live: Live
  onTakeBack(): void
  onCloseBreaker(): void
  /** More notices, which go above the queue. */
  children: ReactNode
}

/** What the reader must know of a session before the next prompt. */
export function SessionNotices({ live, onTakeBack, onCloseBreaker, children }: SessionNoticesProps): ReactNode {
  const { run, status, permissions, messages, notices, waiting = [] } = live
  const idle = status === 'idle'
  const delay = delayOf(live)
  const queued = waiting.filter(({ id }) => !messages.some((message) => message.id === id))
  return (
    <>
      {permissions?.breakerOpen && (
        <Notice
          tone="warning"
          icon={ShieldAlert}
          title="The breaker is open"
          detail="Too many calls in a row were denied, so automatic approvals are suspended."
        >
          <Button onClick={onCloseBreaker}>Close breaker</Button>
        </Notice>
      )}
      {run.snapshotFailure && (
        <Notice
          tone="warning"
          icon={TriangleAlert}
          title="Undo will not cover all of this"
          detail={run.snapshotFailure}
        />
      )}
      {notices.map((notice) => (
        <Notice key={notice} tone="warning" icon={TriangleAlert} detail={notice} />
      ))}
      {delay && <Notice icon={LoaderCircle} spin {...delay} />}
      {children}
      {queued.length > 0 && (
        <ul className="queue" aria-label="Queued messages">
          {queued.map(({ id, input, state }) => (
            <li key={id}>
              <Clock aria-hidden />
              <span className="clip">{promptText(input)}</span>
              <span className="tag">{state === 'unsent' ? 'Not sent' : 'Queued'}</span>
              {state === 'unsent' && idle && <Button onClick={onTakeBack}>Edit</Button>}
            </li>
          ))}
        </ul>
      )}
    </>
  )
}
