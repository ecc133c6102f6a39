import { Hand } from 'lucide-react'
import type { ReactNode } from 'react'
import type { PendingPermission, PermissionReply } from '../../belay.ts'
import { Button } from '../controls/button.tsx'
import { Arguments } from '../conversation/calls/arguments.tsx'

interface ApprovalProps {
  question: PendingPermission
  /** How many more questions wait behind it. */
  others: number
  onReply(reply: PermissionReply): void
}

/** It never takes the focus, so a key that was meant for the message box approves nothing. */
export function Approval({ question, others, onReply }: ApprovalProps): ReactNode {
  // The second click of a double click would land on the next question.
  const answer = (reply: PermissionReply) => (event: { detail: number }) => event.detail < 2 && onReply(reply)
  return (
    <section className="approval" aria-label="Approval">
      <header>
        <Hand aria-hidden />
        <strong role="alert">
          Allow this {question.name} call{Object(question.args).unsandboxed === true && ' outside the sandbox'}?
        </strong>
        {others > 0 && <span className="tag">{others} more waiting</span>}
      </header>
      <Arguments args={question.args} />
      <footer>
        <Button onClick={answer('deny')}>Deny</Button>
        <Button onClick={answer('always')} title="Also allows calls like it, in this session">
          Always
        </Button>
        <Button look="primary" onClick={answer('allow')}>
          Allow
        </Button>
      </footer>
    </section>
  )
}
