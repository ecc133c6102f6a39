import { ArchiveRestore, Folder, FoldVertical, Menu, Server } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import type { ServerConfig } from '../../belay.ts'
import type { Live } from '../../state/live.ts'
import { IconButton } from '../controls/button.tsx'

interface ChatHeaderProps {
  live: Live
  config: ServerConfig
  menuOpen: boolean
  onMenu(): void
  onCompact(): void
  onTrash(): void
}

export function ChatHeader({ live, config, menuOpen, onMenu, onCompact, onTrash }: ChatHeaderProps): ReactNode {
  const { info, messages, status } = live
  const menu = useRef<HTMLButtonElement>(null)
  // The drawer takes the focus, and would drop it on closing.
  useEffect(() => (menuOpen ? () => menu.current?.focus() : undefined), [menuOpen])
  const worktree = info ? info.worktree : config.root
  const host = (info ?? config).workspace?.host
  return (
    <header className="chat-header">
      <IconButton ref={menu} className="menu" label="Sessions" icon={Menu} onClick={onMenu} />
      <div className="heading">
        <h1 className="clip">{info?.title || 'New chat'}</h1>
        {host !== undefined && (
          <span className="worktree" title={`The files and commands are on ${host}`}>
            <Server aria-hidden />
            <span className="clip">{host}</span>
          </span>
        )}
        {worktree && (
          <span className="worktree" title={worktree}>
            <Folder aria-hidden />
            <span className="clip">{worktree.split(/[\\/]/).findLast(Boolean) ?? worktree}</span>
          </span>
        )}
      </div>
      {info?.worktree && <IconButton label="Trash" icon={ArchiveRestore} onClick={onTrash} />}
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
