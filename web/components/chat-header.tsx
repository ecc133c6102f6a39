import { Folder, FoldVertical, Menu } from 'lucide-react'
import type { ReactNode } from 'react'
import type { Live } from '../state/live.ts'
import { IconButton } from './button.tsx'

interface ChatHeaderProps {
  live: Live
  root: string | undefined
  onMenu(): void
  onCompact(): void
}

export function ChatHeader({ live: { info, messages, status }, root, onMenu, onCompact }: ChatHeaderProps): ReactNode {
  const worktree = info?.worktree ?? root
  return (
    <header className="chat-header">
      <IconButton className="menu" label="Sessions" icon={Menu} onClick={onMenu} />
      <h1 className="clip">{info?.title || 'New chat'}</h1>
      {worktree && (
        <span className="worktree" title={worktree}>
          <Folder aria-hidden />
          <span className="clip">{worktree.split(/[\\/]/).findLast(Boolean) ?? worktree}</span>
        </span>
      )}
      {messages.length > 0 && (
        <IconButton
          label="Summarise older messages"
          icon={FoldVertical}
          // It would make a pending undo final.
          disabled={status !== 'idle' || info?.revert !== undefined}
          onClick={onCompact}
        />
      )}
    </header>
  )
}
