import { ArrowDown } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { flushSync } from 'react-dom'
import type { Message } from '../../belay.ts'
import { useFollow } from '../../hooks/use-follow.ts'
import { turnsFrom } from '../../state/turns.ts'
import { Button, IconButton } from '../controls/button.tsx'
import { TurnView } from './turn-view.tsx'

const PAGE_MESSAGES = 60

interface TranscriptProps {
  messages: Message[]
  busy: boolean
  /** Each change scrolls to the end. */
  sent: number
}

/** The latest page of a conversation, and earlier ones on request. */
export function Transcript({ messages, busy, sent }: TranscriptProps): ReactNode {
  const lastPage = Math.max(0, messages.length - PAGE_MESSAGES)
  const [first, setFirst] = useState(lastPage)
  // An undo can remove all that was on the page.
  const from = Math.min(first, lastPage)
  const { scroller, following, toEnd, keepingPlace } = useFollow(sent)
  const turns = turnsFrom(messages, from)
  const showEarlier = (): void => keepingPlace(() => flushSync(() => setFirst(Math.max(0, from - PAGE_MESSAGES))))
  return (
    <div className="transcript">
      <section className="scroller" ref={scroller} data-following={following || undefined} aria-label="Conversation">
        <div className="column">
          {from > 0 && (
            <Button className="earlier" onClick={showEarlier}>
              Show earlier messages ({from.toLocaleString('en')})
            </Button>
          )}
          {turns.map((turn) => (
            <TurnView key={turn.head.id} turn={turn} running={busy && turn === turns.at(-1) && !turn.head.outcome} />
          ))}
        </div>
      </section>
      {!following && (
        <IconButton look="plain" className="to-end" label="Jump to latest" icon={ArrowDown} onClick={toEnd} />
      )}
    </div>
  )
}
