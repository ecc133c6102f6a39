import { type ReactNode, useMemo, useState } from 'react'
import {
  ApiError,
  type Client,
  isGitPath,
  type OnConflict,
  type RevertedSession,
  type RevertMark,
} from '../../belay.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import { useUndoPreview } from '../../hooks/use-undo-preview.ts'
import { count } from '../../state/format.ts'
import { Button } from '../controls/button.tsx'
import { Checkbox, Choice } from '../controls/choice.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { UndoReport } from './undo-report.tsx'

const SCOPES = { both: 'Files and chat', files: 'Files only', conversation: 'Chat only' }
const RESOLUTIONS: Record<OnConflict, string> = { skip: 'Leave as is', overwrite: 'Overwrite' }
const STALE = 'Something changed after that preview, so no file was touched. This is the new preview.'

interface UndoDialogProps {
  client: Client
  sessionId: string
  target: RevertMark | 'redo'
  /** Without one there is only the chat to take back, and so nothing to choose. */
  hasWorktree: boolean
  onClose(): void
  onDone(result: RevertedSession): void
}

/** Shows what an undo or a redo would do, and then does just that. */
export function UndoDialog({ client, sessionId, target, hasWorktree, ...on }: UndoDialogProps): ReactNode {
  const [scope, setScope] = useState<keyof typeof SCOPES>('both')
  const [keep, setKeep] = useState<string[]>([])
  const [git, setGit] = useState(true)
  const [outside, setOutside] = useState(false)
  const request = useMemo(() => {
    if (target === 'redo') return target
    if (scope === 'conversation') return { ...target, only: scope }
    return { ...target, only: scope === 'both' ? undefined : scope, keep, git, outside }
  }, [target, scope, keep, git, outside])
  const { preview, failure, ready, onConflict, choose, refresh } = useUndoPreview(client, sessionId, request)
  const { attempt, working, error } = useAttempt()

  const conflicts = preview?.conflicts.length ?? 0
  const choosesFiles = target !== 'redo' && scope !== 'conversation'
  const hasGit = !git || Boolean(preview?.git.length) || preview?.conflicts.some(isGitPath)
  const isFinalInPart = preview?.effects.some(({ canRedo }) => canRedo === false)
  const outsideFiles = preview?.outside.length ?? 0

  async function carryOut(expect: string): Promise<void> {
    const choices = { onConflict, expect }
    try {
      on.onDone(
        await (request === 'redo'
          ? client.unrevert(sessionId, choices)
          : client.revert(sessionId, { ...request, ...choices })),
      )
    } catch (error) {
      refresh()
      throw error instanceof ApiError && error.code === 'preview-stale' ? new Error(STALE) : error
    }
  }

  const confirm = (
    <Button
      look="primary"
      disabled={!ready || working || (conflicts > 0 && !onConflict)}
      onClick={() => preview && attempt(() => carryOut(preview.token))}
    >
      {target === 'redo' ? 'Redo' : 'Undo'}
    </Button>
  )
  return (
    <Dialog wide title={target === 'redo' ? 'Redo?' : 'Undo from here?'} confirm={confirm} onClose={on.onClose}>
      {target !== 'redo' && (
        <>
          <p>
            This takes back the {target.partId ? 'call' : 'turn'} and all that came after it. You can redo it until your
            next message{isFinalInPart && ', apart from the calls that are marked as final'}.
          </p>
          {hasWorktree && <Choice legend="Take back" options={SCOPES} value={scope} onChange={setScope} />}
        </>
      )}
      {preview ? (
        <UndoReport report={preview} when="preview" selection={choosesFiles ? { keep, onKeep: setKeep } : undefined} />
      ) : (
        !failure && <p role="status">Checking the files…</p>
      )}
      {choosesFiles && (hasGit || outsideFiles > 0) && (
        <div className="checkboxes">
          {hasGit && <Checkbox label="Take back git's state" checked={git} onChange={setGit} />}
          {outsideFiles > 0 && (
            <Checkbox
              label={`Take back ${count(outsideFiles, 'file')} outside the project`}
              checked={outside}
              onChange={setOutside}
            />
          )}
        </div>
      )}
      {conflicts > 0 && (
        <div ref={bringIntoView}>
          <Choice
            legend={`What about the ${conflicts > 1 ? count(conflicts, 'conflict') : 'conflict'}?`}
            hint="Overwriting puts the + lines in place of the − lines, or replaces the whole file if none are shown. The trash keeps your version."
            options={RESOLUTIONS}
            value={onConflict}
            onChange={choose}
          />
        </div>
      )}
      {(failure ?? error) && (
        <p role="alert" ref={bringIntoView}>
          {failure ?? error}
        </p>
      )}
    </Dialog>
  )
}

/** The buttons are always in view, but under a long report, what they wait for or what answers them may not be. */
function bringIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'nearest' })
}
