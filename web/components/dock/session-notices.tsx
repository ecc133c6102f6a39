import { LoaderCircle, ShieldAlert, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { delayOf } from '../../state/account.ts'
import type { Live } from '../../state/live.ts'
import { Button } from '../controls/button.tsx'
import { Notice } from '../controls/notice.tsx'

interface SessionNoticesProps {
  live: Live
  onCloseBreaker(): Promise<void>
}

/** What the reader must know of a session before the next prompt. */
export function SessionNotices({ live, onCloseBreaker }: SessionNoticesProps): ReactNode {
  const { run, permissions, notices } = live
  const delay = delayOf(live)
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
    </>
  )
}
