import { Menu } from 'lucide-react'
import type { ReactNode } from 'react'
import { openSession } from '../hooks/use-address.ts'
import { NEW_CHAT } from '../input/outbox.ts'
import type { Draft } from '../input/use-draft.ts'
import type { ChatOutbox } from '../input/use-outbox.ts'
import { Button, IconButton } from './controls/button.tsx'
import { Splash } from './frame/splash.tsx'

interface MissingSessionProps {
  failure: string
  draft: Draft
  outbox: ChatOutbox
  onMenu(): void
}

/** Stands in for a session that is gone or refused, and saves what was typed for it. */
export function MissingSession({ failure, draft, outbox, onMenu }: MissingSessionProps): ReactNode {
  function startAgain(): void {
    for (const prompt of outbox.prompts) {
      draft.add(prompt.input)
      // There is no session left to remove it from.
      void outbox.remove({ ...prompt, runId: undefined })
    }
    draft.moveTo(NEW_CHAT)
    openSession(undefined)
  }

  const hasTyped = !draft.isEmpty || outbox.prompts.length > 0
  return (
    <>
      <header className="chat-header">
        <IconButton className="menu" label="Sessions" icon={Menu} onClick={onMenu} />
        <h1>Belay</h1>
      </header>
      <Splash title="This session cannot be shown">
        <p role="alert">
          {failure} {hasTyped && 'What you had not sent goes with you to a new chat.'}
        </p>
        <Button onClick={startAgain}>Start a new chat</Button>
      </Splash>
    </>
  )
}
