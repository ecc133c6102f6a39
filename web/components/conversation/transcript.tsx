import { ArrowDown } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { flushSync } from 'react-dom'
import type { Message, StreamedCall } from '../../belay.ts'
import type { SessionCommands } from '../../hooks/use-commands.ts'
import { useFollow } from '../../hooks/use-follow.ts'
import { PAGE_MESSAGES } from '../../state/earlier.ts'
import { turnsFrom } from '../../state/turns.ts'
import { Button, IconButton } from '../controls/button.tsx'
import { CommandsContext, StreamedCallsContext } from './scene.ts'
import { TurnView } from './turn-view.tsx'

interface TranscriptProps {
  messages: Message[]
  streamedCalls: readonly StreamedCall[]
  commands: SessionCommands
  busy: boolean
  /** Each change scrolls to the end. */
  sent: number
  /** Present if the session has more than `messages`. It adds at least a page before them. */
  onLoadEarlier: (() => Promise<void>) | undefined
}

/** The latest page of a conversation, and earlier ones on request. */
export function Transcript(props: TranscriptProps): ReactNode {
  const { messages, streamedCalls, commands, busy, sent, onLoadEarlier } = props
  const lastPage = Math.max(0, messages.length - PAGE_MESSAGES)
  // What is shown is counted back from a message, since loading earlier ones moves every index.
  const [start, setStart] = useState({ id: messages[lastPage]?.id, back: 0 })
  const anchor = messages.findLastIndex(({ id }) => id === start.id)
  // An undo can remove all that was on the page.
  if (anchor < 0 && messages.length > 0) setStart({ id: messages[lastPage]?.id, back: 0 })
  const from = anchor < 0 ? lastPage : Math.min(Math.max(0, anchor - start.back), lastPage)
  const { scroller, following, toEnd, keepingPlace } = useFollow(sent)
  const turns = turnsFrom(messages, from)

  async function showEarlier(): Promise<void> {
    if (from < PAGE_MESSAGES) await onLoadEarlier?.()
    keepingPlace(() => flushSync(() => setStart({ id: messages[from]?.id, back: PAGE_MESSAGES })))
  }

  return (
    <div className="transcript">
      <section className="scroller" ref={scroller} data-following={following || undefined} aria-label="Conversation">
        <div className="column">
          {(from > 0 || onLoadEarlier) && (
            <Button className="earlier" onClick={showEarlier}>
              Show earlier messages
            </Button>
          )}
          <CommandsContext value={commands}>
            <StreamedCallsContext value={streamedCalls}>
              {turns.map((turn) => (
                <TurnView
                  key={turn.head.id}
                  turn={turn}
                  running={busy && turn === turns.at(-1) && !turn.head.outcome}
                />
              ))}
            </StreamedCallsContext>
          </CommandsContext>
        </div>
      </section>
      {!following && (
        <IconButton look="plain" className="to-end" label="Jump to latest" icon={ArrowDown} onClick={toEnd} />
      )}
    </div>
  )
}
