import { SquarePen } from 'lucide-react'
import { Fragment, type MouseEvent, type ReactNode, useEffect, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import type { Client, ListedSession } from '../../belay.ts'
import { openSession } from '../../hooks/use-address.ts'
import type { Server } from '../../hooks/use-server.ts'
import icon from '../../icon.svg'
import { discardDraft } from '../../input/use-draft.ts'
import { dayOf } from '../../state/days.ts'
import { Button } from '../controls/button.tsx'
import { DeleteDialog } from './delete-dialog.tsx'
import { SessionRow } from './session-row.tsx'
import { ThemeSwitch } from './theme-switch.tsx'

interface SidebarProps {
  client: Client
  server: Server
  sessionId: string | undefined
  /** At phone width, it opens over the chat. */
  asDrawer: boolean
  onLeave(): void
}

export function Sidebar({ client, server, sessionId, asDrawer, onLeave }: SidebarProps): ReactNode {
  const [deleting, setDeleting] = useState<{ session: ListedSession; at: number }>()
  const list = useRef<HTMLElement>(null)
  const newChat = useRef<HTMLButtonElement>(null)
  useEffect(() => {
    if (asDrawer) newChat.current?.focus()
  }, [asDrawer])
  const { sessions } = server
  const listed = (id: string | undefined): ListedSession | undefined => sessions.find((session) => session.id === id)
  const days = sessions.map(({ updatedAt }) => dayOf(updatedAt, Date.now()))

  function open(event: MouseEvent, id?: string): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return
    event.preventDefault()
    openSession(id)
    onLeave()
  }

  async function rename(id: string, typed: string): Promise<void> {
    const { title } = await client.updateSession(id, { title: typed })
    server.amend((sessions) => sessions.map((session) => (session.id === id ? { ...session, title } : session)))
  }

  /** The focus goes to the row that takes the deleted one's place. */
  function afterDelete(id: string, at: number): void {
    flushSync(() => {
      setDeleting(undefined)
      server.amend((sessions) => sessions.filter((session) => session.id !== id))
    })
    const links = [...(list.current?.querySelectorAll('a') ?? [])]
    const next = links[at] ?? links.at(-1) ?? newChat.current
    next?.focus()
    if (id === sessionId) openSession(undefined)
    void discardDraft(id)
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
        <nav ref={list} aria-label="Sessions">
          {server.problem?.type === 'refused' && <p role="alert">{server.problem.message}</p>}
          {sessions.length === 0 && <p>No sessions yet.</p>}
          {sessions.map((session, at) => (
            <Fragment key={session.id}>
              {days[at] !== days[at - 1] && <h2>{days[at]}</h2>}
              <SessionRow
                session={session}
                origin={session.forkedFrom && listed(session.forkedFrom.sessionId)}
                isOpen={session.id === sessionId}
                onOpen={(event) => open(event, session.id)}
                onRename={(title) => rename(session.id, title)}
                onDelete={() => setDeleting({ session, at })}
              />
            </Fragment>
          ))}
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
        <DeleteDialog
          client={client}
          session={listed(deleting.session.id) ?? deleting.session}
          onDeleted={() => afterDelete(deleting.session.id, deleting.at)}
          onClose={() => setDeleting(undefined)}
        />
      )}
    </>
  )
}
