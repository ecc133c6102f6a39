import { type ReactNode, useState } from 'react'
import { type AbandonReport, type Client, groupByFolder, revealed } from '../../belay.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import { groupName } from '../../state/names.ts'
import { Button } from '../controls/button.tsx'
import { Dialog } from '../controls/dialog.tsx'

const STATES: Record<AbandonReport['files'][number]['state'], string> = {
  done: 'Changed by the undo',
  'not-done': 'As before the undo',
  unknown: 'Unknown',
}

interface AbandonDialogProps {
  client: Client
  sessionId: string
  onClose(): void
}

/** Asks before it gives up on an unfinished undo, and then shows where each file stands. */
export function AbandonDialog({ client, sessionId, onClose }: AbandonDialogProps): ReactNode {
  const [report, setReport] = useState<AbandonReport>()
  const { attempt, working, error } = useAttempt()
  if (report) {
    return (
      <Dialog key="report" title="The undo was abandoned" onClose={onClose}>
        <p>This is where each of its files stands. The list is not shown again.</p>
        <ul className="card rows" aria-label="Files">
          {report.files.length === 0 && <li>It had no files left to change.</li>}
          {groupByFolder(report.files, { pathOf: ({ path }) => path, kindOf: ({ state }) => state }).map(
            ({ item: { path, state }, items, folder }) => (
              <li key={path}>
                <code>{groupName({ folder, items }, path)}</code>{' '}
                <span className="tag" data-fate={state}>
                  {STATES[state]}
                </span>
              </li>
            ),
          )}
        </ul>
        {report.notes?.map((note) => (
          <p key={note}>{revealed(note)}</p>
        ))}
      </Dialog>
    )
  }
  const abandon = async (): Promise<void> => setReport(await client.abandonUndo(sessionId))
  const confirm = (
    <Button look="danger" disabled={working} onClick={() => attempt(abandon)}>
      Abandon
    </Button>
  )
  return (
    <Dialog title="Abandon the undo?" confirm={confirm} underWay={working && 'Abandoning…'} onClose={onClose}>
      <p>
        Files stay as they are now, which may be half undone, and so do calls that it has not taken back. The session
        then takes messages again.
      </p>
      {error && <p role="alert">{error}</p>}
    </Dialog>
  )
}
