import { type ReactNode, useState } from 'react'
import { type Client, hasCode, type ListedSession } from '../../belay.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import { Button } from '../controls/button.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { titleOf } from './session-row.tsx'

const RETRY_MS = 250
/** A forced stop gives tools a grace time, and then stores what they changed. */
const STOP_WAIT_MS = 30_000

interface DeleteDialogProps {
  client: Client
  session: ListedSession
  onDeleted(): void
  onClose(): void
}

export function DeleteDialog({ client, session, onDeleted, onClose }: DeleteDialogProps): ReactNode {
  const { attempt, working, error } = useAttempt()
  // The list can be seconds old, so the server may be the first to tell.
  const [wasBusy, setWasBusy] = useState(false)
  const running = wasBusy || session.status.type !== 'idle'

  async function remove(): Promise<void> {
    try {
      await (running ? stopAndDelete(client, session.id) : client.deleteSession(session.id))
    } catch (error) {
      if (hasCode(error, 'busy') && !running) return setWasBusy(true)
      if (!hasCode(error, 'session-not-found')) throw error
    }
    onDeleted()
  }

  const confirm = (
    <Button look="danger" onClick={() => attempt(remove)}>
      {running ? 'Stop and delete' : 'Delete'}
    </Button>
  )
  return (
    <Dialog
      title="Delete this session?"
      confirm={confirm}
      underWay={working && (running ? 'Stopping and deleting…' : 'Deleting…')}
      onClose={onClose}
    >
      {running && <p role="status">It is still working. Its tools will be stopped at once, even if half done.</p>}
      <p>“{titleOf(session)}” will be gone for good. Files stay as they are, and can no longer be undone.</p>
      {error && <p role="alert">{error}</p>}
    </Dialog>
  )
}

/** A stop is answered once it is on record, which is before the turn has ended. */
async function stopAndDelete(client: Client, id: string): Promise<void> {
  await client.stop(id, 'force', { keepUnsent: true })
  for (const deadline = Date.now() + STOP_WAIT_MS; ; ) {
    try {
      return await client.deleteSession(id)
    } catch (error) {
      if (!hasCode(error, 'busy') || Date.now() > deadline) throw error
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS))
  }
}
