import { CircleAlert, CircleStop, GitBranch, Undo2 } from 'lucide-react'
import { memo, type ReactNode, use } from 'react'
import { textOf } from '../../belay.ts'
import { endingOf } from '../../state/account.ts'
import { usageText } from '../../state/format.ts'
import { filesUndone, isSameTurn, type Turn, usageOf } from '../../state/turns.ts'
import { Button, CopyButton, IconButton } from '../controls/button.tsx'
import { ChangedFiles } from './changed-files.tsx'
import { MessageView } from './message-view.tsx'
import { SceneContext } from './scene.ts'

export const TurnView = memo(
  ({ turn, running }: { turn: Turn; running: boolean }) => (
    <article className="turn flow" aria-busy={running}>
      {turn.messages.slice(turn.hidden).map((message) => (
        <MessageView key={message.id} message={message} />
      ))}
      {running ? <div className="pulse" aria-hidden /> : <TurnEnd turn={turn} />}
    </article>
  ),
  (a, b) => a.running === b.running && isSameTurn(a.turn, b.turn),
)

function TurnEnd({ turn: { head, messages } }: { turn: Turn }): ReactNode {
  const { undone, skipped, onUndo, onFork } = use(SceneContext)
  const ending = head.outcome && endingOf(messages, head.outcome)
  const failed = head.outcome?.status === 'failed'
  const diffs = head.summary?.diffs ?? []
  const isUndone = head.parts.some(({ id }) => undone.has(id))
  const replies = messages.filter(({ role }) => role === 'assistant')
  const lastReply = replies.at(-1)
  return (
    <>
      {ending && (
        <p className="ending" data-failed={failed || undefined} data-undone={isUndone || undefined}>
          {failed ? <CircleAlert aria-hidden /> : <CircleStop aria-hidden />}
          <span>
            <strong>{ending.title}.</strong> {ending.detail}
          </span>
        </p>
      )}
      {diffs.length > 0 && <ChangedFiles diffs={diffs} undone={filesUndone(messages, undone, skipped)} />}
      {!isUndone && (
        <footer className="turn-actions">
          <Button look="quiet" icon={Undo2} disabled={!onUndo} onClick={() => onUndo?.({ messageId: head.id })}>
            Undo
          </Button>
          {lastReply && (
            <>
              <CopyButton label="Copy reply" text={() => replies.map(textOf).filter(Boolean).join('\n\n')} />
              <IconButton
                label="Fork from here"
                icon={GitBranch}
                disabled={!onFork}
                onClick={() => onFork?.(lastReply.id)}
              />
            </>
          )}
          <span className="usage">{usageText(usageOf(messages))}</span>
        </footer>
      )}
    </>
  )
}
