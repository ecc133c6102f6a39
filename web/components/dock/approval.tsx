import { Hand, ShieldOff } from 'lucide-react'
import { type ReactNode, useCallback, useState } from 'react'
import {
  type Client,
  leavesSandbox,
  type PendingPermission,
  type PermissionReply,
  revealed,
  stringAt,
} from '../../belay.ts'
import { useAnswer } from '../../hooks/use-answer.ts'
import { Button } from '../controls/button.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { Scroller } from '../controls/scroller.tsx'
import { AskedCall } from '../conversation/calls/asked-call.tsx'

interface ApprovalProps {
  client: Client
  sessionId: string | undefined
  question: PendingPermission
  /** How many more questions wait behind it. */
  others: number
  /** Until what it returns has settled, no other answer is taken. */
  onReply(reply: PermissionReply): unknown
}

/** It never takes the focus, so a key that was meant for the message box approves nothing. */
export function Approval({ client, sessionId, question, others, onReply }: ApprovalProps): ReactNode {
  const { requestId, name, args } = question
  const [isCut, setIsCut] = useState(false)
  const [isEnlarged, setIsEnlarged] = useState(false)
  const [isAnswering, setIsAnswering] = useState(false)
  const namesFile = stringAt(args, 'path') !== undefined
  const change = useAnswer(
    useCallback(
      async () => (namesFile && sessionId ? client.pendingChange(sessionId, requestId) : undefined),
      [client, sessionId, requestId, namesFile],
    ),
  )
  const title = `Allow this ${revealed(name)} call${leavesSandbox(args) ? ' outside the sandbox' : ''}?`

  const answer = (reply: PermissionReply) => async (): Promise<void> => {
    if (isAnswering) return
    setIsEnlarged(false)
    setIsAnswering(true)
    await onReply(reply)
    setIsAnswering(false)
  }
  const answers = (
    <div className="answers">
      <Button aria-disabled={isAnswering} onClick={answer('deny')}>
        Deny
      </Button>
      <Button aria-disabled={isAnswering} onClick={answer('always')} title="Also allows calls like it, in this session">
        Always
      </Button>
      <Button aria-disabled={isAnswering} look={leavesSandbox(args) ? 'danger' : 'primary'} onClick={answer('allow')}>
        Allow
      </Button>
    </div>
  )
  return (
    <section className="approval" aria-label="Approval" data-unsandboxed={leavesSandbox(args) || undefined}>
      <header>
        {leavesSandbox(args) ? <ShieldOff aria-hidden /> : <Hand aria-hidden />}
        <strong role="alert">{title}</strong>
        {others > 0 && <span className="tag">{others} more waiting</span>}
      </header>
      <Scroller className="approval-body" label="The call" onOverflow={setIsCut}>
        <AskedCall question={question} change={change} />
      </Scroller>
      <footer>
        {isCut && (
          <p className="approval-more">
            <span role="status">Only part of it is in view.</span>
            <Button onClick={() => setIsEnlarged(true)}>Show all</Button>
          </p>
        )}
        {answers}
      </footer>
      {isEnlarged && (
        <Dialog wide title={title} confirm={answers} onClose={() => setIsEnlarged(false)}>
          <AskedCall question={question} change={change} />
        </Dialog>
      )}
    </section>
  )
}
