import { type ReactNode, useMemo, useState } from 'react'
import { ApiError, type Client, count, type OnConflict, type RevertedSession, revealed } from '../../belay.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import { useUndoPreview } from '../../hooks/use-undo-preview.ts'
import { explain } from '../../state/explain.ts'
import type { UndoTarget } from '../../state/undo.ts'
import { Button } from '../controls/button.tsx'
import { Choice } from '../controls/choice.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { bringIntoView, Failure } from '../controls/failure.tsx'
import { type Extras, UndoExtras } from './undo-extras.tsx'
import { UndoReport } from './undo-report.tsx'

const SCOPES = { both: 'Files and chat', files: 'Files only', conversation: 'Chat only' }
const RESOLUTIONS: Record<OnConflict, string> = { skip: 'Leave as is', overwrite: 'Overwrite' }
const FAILURES: Record<string, string> = {
  'preview-stale': 'Something changed after that preview, so no file was touched. This is the new preview.',
  unreachable: 'No answer came, so it may or may not have happened. The preview shows what is left to do.',
}

interface UndoDialogProps {
  client: Client
  sessionId: string
  target: UndoTarget | 'redo'
  /** Without one there is only the chat to take back, and so nothing to choose. */
  hasWorktree: boolean
  onClose(): void
  onDone(result: RevertedSession): void
}

/** Shows what an undo or a redo would do, and then does just that. */
export function UndoDialog({ client, sessionId, target, hasWorktree, ...on }: UndoDialogProps): ReactNode {
  const [scope, setScope] = useState<keyof typeof SCOPES>('both')
  const [keep, setKeep] = useState<string[]>([])
  const [extras, setExtras] = useState<Extras>({})
  const [paths, setPaths] = useState(target === 'redo' ? undefined : target.paths)
  const request = useMemo(() => {
    const { effects } = extras
    if (target === 'redo') return { effects }
    if (paths) return { ...target, paths }
    if (scope === 'conversation') return { ...target, only: scope, effects }
    return { ...target, only: scope === 'both' ? undefined : scope, keep, ...extras }
  }, [target, paths, scope, keep, extras])
  const { preview, failure, ready, onConflict, choose, refresh } = useUndoPreview(client, sessionId, request)
  const { attempt, working, error } = useAttempt()

  const conflicts = preview?.conflicts.length ?? 0
  const isWhole = target !== 'redo' && !paths
  const choosesFiles = isWhole && scope !== 'conversation'
  const isFinalInPart = preview?.effects.some(({ canRedo }) => canRedo === false)

  async function carryOut(expect: string): Promise<void> {
    const choices = { onConflict, expect }
    try {
      on.onDone(
        await ('messageId' in request
          ? client.revert(sessionId, { ...request, ...choices })
          : client.unrevert(sessionId, { ...request, ...choices })),
      )
    } catch (error) {
      const code = error instanceof ApiError ? error.code : ''
      // The session's notice says where it stopped, and has the buttons to go on.
      if (code === 'undo-unfinished') return on.onClose()
      refresh()
      throw FAILURES[code] ? new Error(explain(error, FAILURES[code])) : error
    }
  }

  const confirm = (
    <Button
      look="primary"
      disabled={!ready || (conflicts > 0 && !onConflict)}
      onClick={() => preview && attempt(() => carryOut(preview.token))}
    >
      {target === 'redo' ? 'Redo' : 'Undo'}
    </Button>
  )
  return (
    <Dialog
      wide
      title={target === 'redo' ? 'Redo?' : paths ? `Undo ${revealed(paths.join(', '))}?` : 'Undo from here?'}
      confirm={confirm}
      underWay={working && (target === 'redo' ? 'Redoing…' : 'Undoing…')}
      onClose={on.onClose}
    >
      {target !== 'redo' && (
        <p>
          {paths
            ? 'This takes back the changes to it from that turn on. The chat and all other files stay as they are.'
            : `This takes back the ${target.partId ? 'call' : 'turn'} and all that came after it.`}{' '}
          You can redo it until your next message{isFinalInPart && ', apart from the calls that are marked as final'}.
        </p>
      )}
      <fieldset className="choices" disabled={working}>
        {isWhole && hasWorktree && <Choice legend="Take back" options={SCOPES} value={scope} onChange={setScope} />}
        {preview ? (
          <>
            <UndoReport
              report={preview}
              when="preview"
              isFilesOnly={Boolean(paths) || scope === 'files'}
              selection={choosesFiles ? { keep, onKeep: setKeep } : undefined}
              onName={choosesFiles ? (path) => setPaths([path]) : undefined}
            />
            {!paths && <UndoExtras preview={preview} choosesFiles={choosesFiles} value={extras} onChange={setExtras} />}
          </>
        ) : (
          !failure && <p role="status">Checking the files…</p>
        )}
        {conflicts > 0 && (
          // The buttons are always in view, but under a long report, what they wait for may not be.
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
      </fieldset>
      {error && <Failure text={error} />}
      {failure && <Failure text={`There is no preview. ${failure}`} onRetry={refresh} />}
    </Dialog>
  )
}
