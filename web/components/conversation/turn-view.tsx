import { CircleAlert, CircleStop, GitFork, History, TriangleAlert, Undo2 } from 'lucide-react'
import { memo, type ReactNode, use, useMemo } from 'react'
import { revealed, textOf, type Uncovered, usageLine } from '../../belay.ts'
import { endingOf } from '../../state/account.ts'
import { firstSentences } from '../../state/names.ts'
import { holdsOnlyChanges, isSameTurn, type Turn, usageOf } from '../../state/turns.ts'
import { filesOf, repositoriesOf } from '../../state/undo.ts'
import { Button, IconButton } from '../controls/button.tsx'
import { CopyButton } from '../controls/copy-button.tsx'
import { ChangedFiles } from './changed-files.tsx'
import { MessageView } from './message-view.tsx'
import { CommandsContext, SceneContext } from './scene.ts'

export const TurnView = memo(
  ({ turn, running }: { turn: Turn; running: boolean }) => (
    <article className="turn flow" aria-busy={running}>
      {holdsOnlyChanges(turn.head) && (
        <p className="ending" data-plain>
          <History aria-hidden />
          <span>
            <strong>Earlier changes.</strong> The chat that made them was undone, and they were left in place.
          </span>
        </p>
      )}
      {turn.messages.slice(turn.hidden).map((message) => (
        <MessageView key={message.id} message={message} />
      ))}
      {running ? <div className="pulse" aria-hidden /> : <TurnEnd turn={turn} />}
    </article>
  ),
  (a, b) => a.running === b.running && isSameTurn(a.turn, b.turn),
)

function TurnEnd({ turn: { head, messages } }: { turn: Turn }): ReactNode {
  const { turns, onUndo, onFork } = use(SceneContext)
  const commands = use(CommandsContext)?.all
  const ending = head.outcome && endingOf(messages, head.outcome, commands)
  const failed = head.outcome?.status === 'failed'
  const logged = turns?.get(head.id)
  const { uncovered = [], conversationUndone: isUndone = false } = logged ?? {}
  const files = useMemo(() => filesOf(head.summary, logged), [head.summary, logged])
  const repositories = repositoriesOf(messages, logged)
  const replies = messages.filter(({ role }) => role === 'assistant')
  const lastReply = replies.at(-1)
  const usage = usageOf(messages)
  const hasUsage = usage.inputTokens + usage.outputTokens > 0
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
      {files.length + repositories.length > 0 && (
        <ChangedFiles messageId={head.id} files={files} total={head.summary?.total} repositories={repositories} />
      )}
      {uncovered.length > 0 && <BeyondUndo uncovered={uncovered} />}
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
                icon={GitFork}
                disabled={!onFork}
                onClick={() => onFork?.(lastReply.id)}
              />
            </>
          )}
          {hasUsage && <span className="usage">{usageLine(usage)}</span>}
        </footer>
      )}
    </>
  )
}

/** It is not dimmed with its turn, since an undo leaves these changes in place. */
function BeyondUndo({ uncovered }: { uncovered: Uncovered[] }): ReactNode {
  const reasons = revealed(firstSentences(uncovered.map(({ message }) => message)).join(' '))
  return (
    <p className="ending">
      <TriangleAlert aria-hidden />
      <span>
        <strong>Not all of this can be undone.</strong> {reasons}
      </span>
    </p>
  )
}
