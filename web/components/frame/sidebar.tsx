import { SquarePen, Trash2 } from 'lucide-react'
import { Fragment, type MouseEvent, type ReactNode, useEffect, useRef, useState } from 'react'
import type { Client, ListedSession } from '../../belay.ts'
import { openSession, sessionLink } from '../../hooks/use-address.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import type { Server } from '../../hooks/use-server.ts'
import icon from '../../icon.svg'
import { dayOf } from '../../state/format.ts'
import { Button, IconButton } from '../controls/button.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { ThemeSwitch } from './theme-switch.tsx'

const STATUS_NAMES = { idle: '', busy: 'Working', retry: 'Retrying', waiting: 'Needs you', stopping: 'Stopping' }

interface SidebarProps {
  client: Client
  server: Server
  sessionId: string | undefined
  /** At phone width, it opens over the chat. */
  asDrawer: boolean
  onLeave(): void
}

export function Sidebar({ client, server, sessionId, asDrawer, onLeave }: SidebarProps): ReactNode {
  const [deleting, setDeleting] = useState<ListedSession>()
  const newChat = useRef<HTMLButtonElement>(null)
  useEffect(() => {
    if (asDrawer) newChat.current?.focus()
  }, [asDrawer])
  const days = server.sessions.map(({ updatedAt }) => dayOf(updatedAt, Date.now()))

  function open(event: MouseEvent, id?: string): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return
    event.preventDefault()
    openSession(id)
    onLeave()
  }

  async function remove({ id }: ListedSession): Promise<void> {
    await client.deleteSession(id)
    if (id === sessionId) openSession(undefined)
    setDeleting(undefined)
    server.refresh()
  }

  return (
    <>
      <aside className="sidebar">
        <div className="brand">
          <img src={icon} alt="" width={24} height={24} /> Belay
        </div>
        <Button ref={newChat} className="new-chat" icon={SquarePen} onClick={open}>
          New chat
        </Button>
        <nav aria-label="Sessions">
          {server.problem?.type === 'refused' && <p role="alert">{server.problem.message}</p>}
          {server.sessions.length === 0 && <p>No sessions yet.</p>}
          {server.sessions.map((session, at) => {
            const { id, status } = session
            const title = session.title || 'New chat'
            return (
              <Fragment key={id}>
                {days[at] !== days[at - 1] && <h2>{days[at]}</h2>}
                <div className="session" data-status={status.type}>
                  <a
                    href={sessionLink(id)}
                    aria-current={id === sessionId && 'page'}
                    onClick={(event) => open(event, id)}
                  >
                    <span className="clip">{title}</span>{' '}
                    {status.type !== 'idle' && <small>{STATUS_NAMES[status.type]}</small>}
                  </a>
                  {status.type === 'idle' && (
                    <IconButton label={`Delete ${title}`} icon={Trash2} onClick={() => setDeleting(session)} />
                  )}
                </div>
              </Fragment>
            )
          })}
          {server.hasMore && (
            <Button look="quiet" onClick={server.showMore}>
              Show older sessions
            </Button>
          )}
        </nav>
        <footer>
          <span className="clip">{server.config?.demo ? 'Demo model' : server.config?.model}</span>
          <ThemeSwitch />
        </footer>
      </aside>
      <button type="button" className="scrim" aria-label="Close sessions" onClick={onLeave} />
      {deleting && (
        <DeleteDialog title={deleting.title} remove={() => remove(deleting)} onClose={() => setDeleting(undefined)} />
      )}
    </>
  )
}

function DeleteDialog({
  title,
  remove,
  onClose,
}: {
  title: string
  remove(): Promise<void>
  onClose(): void
}): ReactNode {
  const { attempt, working, error } = useAttempt()
  const confirm = (
    <Button look="danger" disabled={working} onClick={() => attempt(remove)}>
      Delete
    </Button>
  )
  return (
    <Dialog title="Delete this session?" confirm={confirm} onClose={onClose}>
      <p>“{title || 'New chat'}” will be gone for good. Files stay as they are, and can no longer be undone.</p>
      {error && <p role="alert">{error}</p>}
    </Dialog>
  )
}
