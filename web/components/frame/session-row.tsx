import { GitFork, Pencil, Trash2 } from 'lucide-react'
import { type KeyboardEvent, type MouseEvent, type ReactNode, useEffect, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import type { ListedSession } from '../../belay.ts'
import { sessionLink } from '../../hooks/use-address.ts'
import { explain } from '../../state/explain.ts'
import { IconButton } from '../controls/button.tsx'

const STATUS_NAMES = { idle: '', busy: 'Working', retry: 'Retrying', waiting: 'Needs you', stopping: 'Stopping' }
const MAX_TITLE_LENGTH = 500

export const titleOf = ({ title }: ListedSession): string => title || 'New chat'

interface SessionRowProps {
  session: ListedSession
  /** The session that it was forked from, if that is in the list. */
  origin: ListedSession | undefined
  isOpen: boolean
  onOpen(event: MouseEvent): void
  onRename(title: string): Promise<void>
  onDelete(): void
}

export function SessionRow({ session, origin, isOpen, onOpen, onRename, onDelete }: SessionRowProps): ReactNode {
  const [renaming, setRenaming] = useState(false)
  const link = useRef<HTMLAnchorElement>(null)
  const { id, status, forkedFrom } = session
  const title = titleOf(session)

  function endRenaming(hadFocus: boolean): void {
    flushSync(() => setRenaming(false))
    if (hadFocus) link.current?.focus()
  }

  if (renaming) return <TitleField title={title} onSave={onRename} onEnd={endRenaming} />
  return (
    <div className="session" data-status={status.type}>
      <a
        ref={link}
        href={sessionLink(id)}
        aria-current={isOpen && 'page'}
        aria-keyshortcuts="F2"
        onClick={onOpen}
        onKeyDown={({ key }) => key === 'F2' && setRenaming(true)}
      >
        <span className="clip">{title}</span>{' '}
        {forkedFrom && (
          <span className="fork" title={origin && `Forked from “${titleOf(origin)}”`}>
            <GitFork aria-hidden />
            Fork
          </span>
        )}{' '}
        {status.type !== 'idle' && <small>{STATUS_NAMES[status.type]}</small>}
      </a>
      <IconButton label={`Rename ${title}`} icon={Pencil} onClick={() => setRenaming(true)} />
      <IconButton label={`Delete ${title}`} icon={Trash2} onClick={onDelete} />
    </div>
  )
}

interface TitleFieldProps {
  title: string
  onSave(title: string): Promise<void>
  onEnd(hadFocus: boolean): void
}

/** Enter or leaving the field saves, and Esc does not. If saving fails, the field stays with its text. */
function TitleField({ title, onSave, onEnd }: TitleFieldProps): ReactNode {
  const field = useRef<HTMLInputElement>(null)
  // Chromium sends a blur when the field is removed, which must not save again.
  const ending = useRef(false)
  const [error, setError] = useState<string>()
  useEffect(() => {
    field.current?.focus()
    field.current?.select()
  }, [])

  async function end(typed: string): Promise<void> {
    if (ending.current) return
    ending.current = true
    try {
      if (typed.trim() && typed !== title) await onSave(typed)
      onEnd(document.activeElement === field.current)
    } catch (error) {
      ending.current = false
      setError(explain(error))
    }
  }

  function onKeyDown(event: KeyboardEvent<HTMLInputElement>): void {
    if (event.nativeEvent.isComposing || (event.key !== 'Enter' && event.key !== 'Escape')) return
    // Elsewhere Esc stops the turn or closes the drawer, and Enter would follow the link that takes the focus.
    event.stopPropagation()
    event.preventDefault()
    void end(event.key === 'Enter' ? event.currentTarget.value : title)
  }

  return (
    <div className="session-title">
      <input
        ref={field}
        aria-label="Session name"
        defaultValue={title}
        maxLength={MAX_TITLE_LENGTH}
        enterKeyHint="done"
        onKeyDown={onKeyDown}
        onBlur={({ target }) => end(target.value)}
      />
      {error && <p role="alert">{error}</p>}
    </div>
  )
}
