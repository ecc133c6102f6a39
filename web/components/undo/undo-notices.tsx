import { CircleAlert, Redo2, Undo2, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import {
  type Client,
  type RevertedSession,
  type RevertPreview,
  revealed,
  type SessionInfo,
  undoHeadline,
} from '../../belay.ts'
import { explain } from '../../state/explain.ts'
import { pendingUndoText, redoText, type UndoTarget } from '../../state/undo.ts'
import { Button, IconButton } from '../controls/button.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { Notice } from '../controls/notice.tsx'
import { AbandonDialog } from './abandon-dialog.tsx'
import { UndoDialog } from './undo-dialog.tsx'
import { UndoReport } from './undo-report.tsx'

interface UndoNoticesProps {
  client: Client
  info: SessionInfo
  idle: boolean
  /** What the pending undo has left in effect. */
  standing: RevertPreview | undefined
  /** The answer to the latest undo or redo in this tab. */
  result: RevertedSession | undefined
  onRedo(): void
  onDismiss(): void
}

/** Says that an undo is pending or half done, or that a redo left something out. */
export function UndoNotices({ client, info, idle, standing, result, onRedo, onDismiss }: UndoNoticesProps): ReactNode {
  const [dialog, setDialog] = useState<'abandon' | RevertPreview>()
  const [named, setNamed] = useState<UndoTarget>()
  const { revert, unfinishedUndo } = info
  const [refusal, setRefusal] = useState<{ of: string | undefined; message: string }>()
  const resume = (skip?: string): Promise<void> =>
    client.resumeUndo(info.id, { skip }).then(
      ({ report }) => setDialog(report),
      (error: unknown) => setRefusal({ of: unfinishedUndo?.message, message: explain(error) }),
    )
  function name(path: string): void {
    const { messageId = '', partId } = revert?.files ?? revert ?? {}
    setDialog(undefined)
    setNamed({ messageId, partId, paths: [path] })
  }
  // Another tab or the terminal may have undone or redone since.
  const own = result && JSON.stringify(result.revert) === JSON.stringify(revert) ? result.report : undefined
  const report = standing ?? own
  const details = own && (!own.complete || own.notes.length > 0) && (
    <Button look="quiet" onClick={() => setDialog(own)}>
      Details
    </Button>
  )
  return (
    <>
      {unfinishedUndo && (
        <Notice
          tone="error"
          icon={CircleAlert}
          title="An undo is unfinished"
          detail={revealed(refusal?.of === unfinishedUndo.message ? refusal.message : explain(unfinishedUndo.message))}
        >
          {unfinishedUndo.call && idle && (
            <>
              <Button onClick={() => resume()}>Retry</Button>
              <Button onClick={() => resume(unfinishedUndo.call?.callId)}>Skip</Button>
            </>
          )}
          <Button onClick={() => setDialog('abandon')}>Abandon</Button>
        </Notice>
      )}
      {revert && idle && !unfinishedUndo && (
        <Notice
          tone={report?.complete === false ? 'warning' : 'plain'}
          icon={Undo2}
          title={report ? undoHeadline(report, 'done') : 'An undo is pending'}
          detail={pendingUndoText(info, report, own)}
        >
          {details}
          <Button icon={Redo2} onClick={onRedo}>
            Redo
          </Button>
        </Notice>
      )}
      {idle && own?.direction === 'redo' && details && (
        <Notice
          tone={own.complete ? 'plain' : 'warning'}
          icon={Redo2}
          title={undoHeadline(own, 'done')}
          detail={redoText(own)}
        >
          {details}
          <IconButton label="Dismiss" icon={X} onClick={onDismiss} />
        </Notice>
      )}
      {dialog === 'abandon' && (
        <AbandonDialog client={client} sessionId={info.id} onClose={() => setDialog(undefined)} />
      )}
      {typeof dialog === 'object' && (
        <Dialog wide title={`What the ${dialog.direction} did`} onClose={() => setDialog(undefined)}>
          <UndoReport report={dialog} when="done" isFilesOnly={revert?.only === 'files'} onName={revert && name} />
        </Dialog>
      )}
      {named && (
        <UndoDialog
          client={client}
          sessionId={info.id}
          target={named}
          hasWorktree
          onClose={() => setNamed(undefined)}
          onDone={() => {
            setNamed(undefined)
            // The earlier report still lists the file as staying.
            onDismiss()
          }}
        />
      )}
    </>
  )
}
