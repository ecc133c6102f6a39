import { CircleStop, SquareTerminal } from 'lucide-react'
import { type ReactNode, useRef } from 'react'
import { type CommandInfo, commandState, revealed } from '../../belay.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import type { SessionCommands } from '../../hooks/use-commands.ts'
import { headingOf, toneOf } from '../../state/calls.ts'
import { Button } from '../controls/button.tsx'
import { Fold } from '../controls/fold.tsx'
import { CommandOutput } from '../conversation/calls/command-output.tsx'

/** What runs in the background, and what has just ended there. The latest comes first, and ended ones keep their place. */
export function Commands({ commands }: { commands: SessionCommands }): ReactNode {
  if (commands.recent.length === 0) return null
  return (
    <ul className="commands" aria-label="Background commands">
      {commands.recent.toReversed().map((command) => (
        <CommandRow key={command.id} command={command} commands={commands} />
      ))}
    </ul>
  )
}

function CommandRow({ command, commands }: { command: CommandInfo; commands: SessionCommands }): ReactNode {
  const { attempt, working, error } = useAttempt()
  const row = useRef<HTMLLIElement>(null)
  const text = headingOf(command.command)
  const survivors = command.end?.survivors

  function end(): Promise<void> {
    // The button is about to go, and would take the focus with it.
    row.current?.querySelector('button')?.focus()
    return attempt(() => commands.end(command.id))
  }

  return (
    <li className="card tool" data-state={toneOf(command)} ref={row}>
      <Fold
        summary={
          <>
            <SquareTerminal aria-hidden />
            <code className="clip" title={text}>
              {text}
            </code>{' '}
            {command.startedBy === 'app' && <span className="tag">app</span>}
            <span className="command-state">{working && command.running ? 'ending…' : commandState(command)}</span>
          </>
        }
        action={
          command.running && (
            <Button look="quiet" icon={CircleStop} aria-label={`End ${text}`} onClick={end}>
              End
            </Button>
          )
        }
      >
        <CommandOutput command={command} readOutput={commands.readOutput} />
      </Fold>
      {error && command.running && <p role="alert">It could not be ended. {error}</p>}
      {survivors && <p role="alert">These processes could not be ended: {revealed(survivors.join(', '))}.</p>}
    </li>
  )
}
