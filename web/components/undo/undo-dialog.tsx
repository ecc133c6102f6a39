import { type ReactNode, useEffect, useId, useState } from 'react'
import { type Client, messageOf, type OnConflict, type RevertMark, type RevertPreview } from '../../belay.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import { count } from '../../state/format.ts'
import { Button } from '../controls/button.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { UndoPreview } from './undo-preview.tsx'

const SCOPES = { both: 'Files and chat', files: 'Files only', conversation: 'Chat only' }
const RESOLUTIONS: Record<OnConflict, string> = { skip: 'Leave as is', overwrite: 'Overwrite' }

interface UndoDialogProps {
  client: Client
  sessionId: string
  target: RevertMark | 'redo'
  /** Without one there is only the chat to take back, and so nothing to choose. */
  hasWorktree: boolean
  onClose(): void
  onDone(): void
}

/** Shows what an undo or a redo would do to each file, before it does so. */
export function UndoDialog({ client, sessionId, target, hasWorktree, ...on }: UndoDialogProps): ReactNode {
  const [scope, setScope] = useState<keyof typeof SCOPES>('both')
  const [onConflict, setOnConflict] = useState<OnConflict>()
  const [round, setRound] = useState(0)
  const [look, setLook] = useState<{ of: string; preview?: RevertPreview; failure?: string }>()
  const { attempt, working, error } = useAttempt()
  const only = scope === 'both' ? undefined : scope
  const wanted = `${scope} ${round}`

  useEffect(() => {
    let current = true
    const asked =
      target === 'redo' ? client.previewUnrevert(sessionId) : client.previewRevert(sessionId, { ...target, only })
    asked.then(
      (preview) => current && setLook({ of: wanted, preview }),
      (error: unknown) => current && setLook({ of: wanted, failure: messageOf(error) }),
    )
    return () => {
      current = false
    }
  }, [client, sessionId, target, only, wanted])

  const conflicts = look?.preview?.conflicts.length ?? 0
  const ready = look?.of === wanted && look.preview && (conflicts === 0 || onConflict)

  async function carryOut(): Promise<void> {
    const choice = { onConflict: conflicts > 0 ? onConflict : undefined }
    try {
      await (target === 'redo'
        ? client.unrevert(sessionId, choice)
        : client.revert(sessionId, { ...target, only, ...choice }))
    } catch (error) {
      // A file may have changed since the preview.
      setRound(round + 1)
      throw error
    }
    on.onDone()
  }

  const confirm = (
    <Button look="primary" disabled={!ready || working} onClick={() => attempt(carryOut)}>
      {target === 'redo' ? 'Redo' : 'Undo'}
    </Button>
  )
  return (
    <Dialog title={target === 'redo' ? 'Redo?' : 'Undo from here?'} confirm={confirm} onClose={on.onClose}>
      {target !== 'redo' && (
        <>
          <p>
            This takes back the {target.partId ? 'call' : 'turn'} and all that came after it. You can redo it until your
            next message.
          </p>
          {hasWorktree && <Choice legend="Take back" options={SCOPES} value={scope} onChange={setScope} />}
        </>
      )}
      {look ? look.preview && <UndoPreview preview={look.preview} /> : <p role="status">Checking the files…</p>}
      {conflicts > 0 && (
        <Choice
          legend={`Later changes to ${count(conflicts, 'file')} would be lost by overwriting`}
          options={RESOLUTIONS}
          value={onConflict}
          onChange={setOnConflict}
        />
      )}
      {(error ?? look?.failure) && <p role="alert">{error ?? look?.failure}</p>}
    </Dialog>
  )
}

interface ChoiceProps<T extends string> {
  legend: string
  options: Record<T, string>
  value: T | undefined
  onChange(value: NoInfer<T>): void
}

function Choice<T extends string>({ legend, options, value, onChange }: ChoiceProps<T>): ReactNode {
  const name = useId()
  return (
    <fieldset className="choice">
      <legend>{legend}</legend>
      {(Object.keys(options) as T[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </fieldset>
  )
}
