import { ArrowUp, OctagonX, Shield, Square } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, type RefObject, useLayoutEffect } from 'react'
import { PERMISSION_MODES, type PermissionMode, type SessionStatus } from '../../belay.ts'
import { Button, IconButton } from '../controls/button.tsx'

const MODE_NAMES: Record<PermissionMode, string> = { ask: 'Ask first', 'accept-edits': 'Accept edits', auto: 'Auto' }

interface ComposerProps {
  box: RefObject<HTMLTextAreaElement | null>
  draft: string
  status: SessionStatus['type']
  mode: PermissionMode
  breakerOpen: boolean
  onDraft(text: string): void
  onSend(): void
  onStop(): void
  onMode(mode: PermissionMode): void
}

export function Composer({ box, draft, status, mode, breakerOpen, ...on }: ComposerProps): ReactNode {
  const busy = status !== 'idle'
  const stopping = status === 'stopping'
  const empty = draft.trim() === ''

  // biome-ignore lint/correctness/useExhaustiveDependencies: the height follows the text
  useLayoutEffect(() => {
    if (!box.current) return
    box.current.style.height = 'auto'
    box.current.style.height = `${box.current.scrollHeight}px`
  }, [draft])

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return
    event.preventDefault()
    if (!empty) on.onSend()
  }

  return (
    <div className="composer">
      <textarea
        ref={box}
        rows={1}
        aria-label="Message"
        placeholder={busy ? 'Queue a message…' : 'Message Belay…'}
        enterKeyHint="send"
        value={draft}
        onChange={(event) => on.onDraft(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <span className="visually-hidden" role="status">
        {busy ? 'The agent is working' : 'The agent is ready'}
      </span>
      <div className="composer-row">
        <label className="mode">
          <Shield aria-hidden />
          <select
            aria-label="Permission mode"
            value={breakerOpen ? '' : mode}
            onChange={(event) => on.onMode(event.target.value as PermissionMode)}
          >
            {breakerOpen && (
              <option value="" disabled>
                Breaker open
              </option>
            )}
            {PERMISSION_MODES.map((value) => (
              <option key={value} value={value}>
                {MODE_NAMES[value]}
              </option>
            ))}
          </select>
        </label>
        {busy && (
          <Button
            look={stopping ? 'danger' : 'stop'}
            icon={stopping ? OctagonX : Square}
            aria-keyshortcuts="Escape"
            onClick={on.onStop}
          >
            {stopping ? 'Force stop' : 'Stop'}
            <kbd aria-hidden>Esc</kbd>
          </Button>
        )}
        <IconButton look="primary" label="Send" icon={ArrowUp} disabled={empty} onClick={on.onSend} />
      </div>
    </div>
  )
}
