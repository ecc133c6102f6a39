import { Clock, LoaderCircle, Redo2, ShieldAlert, TriangleAlert, Undo2 } from 'lucide-react'
import type { ReactNode } from 'react'
import { promptText, type SessionInfo } from '../../belay.ts'
import { delayOf } from '../../state/account.ts'
import { count, revealed } from '../../state/format.ts'
import type { Live } from '../../state/live.ts'
import { Button } from '../controls/button.tsx'
import { Notice } from '../controls/notice.tsx'

interface SessionNoticesProps {
  live: Live
  onRedo(): void
  onTakeBack(): void
  onCloseBreaker(): void
}

/** What the reader must know of a session before the next prompt. */
export function SessionNotices({ live, onRedo, onTakeBack, onCloseBreaker }: SessionNoticesProps): ReactNode {
  const { info, run, status, permissions, messages, waiting = [] } = live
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
      {delay && <Notice icon={LoaderCircle} spin {...delay} />}
      {info?.revert && idle && (
        <Notice icon={Undo2} title="Undone" detail={`${undoneText(info)} Your next message makes this final.`}>
          <Button icon={Redo2} onClick={onRedo}>
            Redo
          </Button>
        </Notice>
      )}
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

function undoneText({ revert, summary }: SessionInfo): string {
  if (revert?.only === 'conversation') return 'Files were left as they are.'
  const skipped = revert?.skipped ?? []
  const left =
    skipped.length > 0 && `Left as ${skipped.length > 1 ? 'they were' : 'it was'}: ${skipped.map(revealed).join(', ')}.`
  const back = summary.files > 0 ? `${count(summary.files, 'file')} went back.` : 'No file was changed.'
  return left ? `${back} ${left}` : back
}
