import { ArrowUp, OctagonX, Shield, Square } from 'lucide-react'
import { type ClipboardEvent, type KeyboardEvent, type ReactNode, type RefObject, useLayoutEffect } from 'react'
import { PERMISSION_MODES, type PermissionMode, type SessionStatus } from '../../belay.ts'
import type { Draft } from '../../input/use-draft.ts'
import { useFileDrop } from '../../input/use-file-drop.ts'
import { Button, IconButton } from '../controls/button.tsx'
import { AttachButton, AttachedFiles } from './attached-files.tsx'

const MODE_NAMES: Record<PermissionMode, string> = { ask: 'Ask first', 'accept-edits': 'Accept edits', auto: 'Auto' }

interface ComposerProps {
  box: RefObject<HTMLTextAreaElement | null>
  draft: Draft
  status: SessionStatus['type']
  mode: PermissionMode
  breakerOpen: boolean
  onAttach(files: File[]): void
  /** The button that had the focus has gone. */
  onRefocus(): void
  onSend(): void
  onStop(): void
  onMode(mode: PermissionMode): void
}

export function Composer({ box, draft, status, mode, breakerOpen, ...on }: ComposerProps): ReactNode {
  const busy = status !== 'idle'
  const stopping = status === 'stopping'
  const isDragging = useFileDrop(on.onAttach)

  // biome-ignore lint/correctness/useExhaustiveDependencies: the height follows the text
  useLayoutEffect(() => {
    function fit(): void {
      if (!box.current) return
      box.current.style.height = 'auto'
      box.current.style.height = `${box.current.scrollHeight}px`
    }
    fit()
    addEventListener('resize', fit)
    return () => removeEventListener('resize', fit)
  }, [draft.text])

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return
    event.preventDefault()
    if (!draft.isEmpty && !event.repeat) on.onSend()
  }

  function onPaste(event: ClipboardEvent): void {
    const { files, types } = event.clipboardData
    // Office programs copy a picture of the selection along with its text.
    if (files.length === 0 || (types.includes('text/plain') && types.includes('text/html'))) return
    event.preventDefault()
    on.onAttach([...files])
  }

  return (
    <div className="composer" data-dragging={isDragging || undefined}>
      <AttachedFiles
        files={draft.files}
        onRemove={(file) => {
          draft.detach(file)
          on.onRefocus()
        }}
      />
      <textarea
        ref={box}
        rows={1}
        aria-label="Message"
        placeholder={isDragging ? 'Drop files to attach them' : busy ? 'Queue a message…' : 'Message Belay…'}
        enterKeyHint="send"
        value={draft.text}
        onChange={(event) => draft.setText(event.target.value)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
      <span className="visually-hidden" role="status">
        {busy ? 'The agent is working' : 'The agent is ready'}
      </span>
      <div className="composer-row">
        <AttachButton onAttach={on.onAttach} />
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
        <IconButton look="primary" label="Send" icon={ArrowUp} disabled={draft.isEmpty} onClick={on.onSend} />
      </div>
    </div>
  )
}
