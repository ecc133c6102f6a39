import { type ReactNode, useCallback, useMemo, useState } from 'react'
import { type Client, groupByFolder, type RestoreResult, revealed, type TrashItem } from '../../belay.ts'
import { useAnswer } from '../../hooks/use-answer.ts'
import { useAttempt } from '../../hooks/use-attempt.ts'
import { groupName, pathName } from '../../state/names.ts'
import { Button } from '../controls/button.tsx'
import { Dialog } from '../controls/dialog.tsx'
import { Failure } from '../controls/failure.tsx'
import { ShowMore } from '../controls/show-more.tsx'

const PAGE_ITEMS = 100
const CAUSES: Record<TrashItem['why'], string> = { undo: 'an undo', redo: 'a redo', restore: 'a restore' }
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })

interface TrashDialogProps {
  client: Client
  sessionId: string
  onClose(): void
}

/** Lists what undos and redos have replaced or deleted, and brings an item back. */
export function TrashDialog({ client, sessionId, onClose }: TrashDialogProps): ReactNode {
  const [restored, setRestored] = useState<RestoreResult>()
  const [limit, setLimit] = useState(PAGE_ITEMS)
  const { attempt, working, error } = useAttempt()
  const list = useCallback(() => client.trash(sessionId), [client, sessionId])
  const { value: items, failure, askAgain } = useAnswer(list)
  const [opened, setOpened] = useState<string[]>([])
  const rows = useMemo(
    () => groupByFolder(items ?? [], { pathOf: ({ path }) => path, kindOf, opened }),
    [items, opened],
  )

  /** What it replaces joins the trash. The buttons stay enabled meanwhile, since a disabled one would drop the focus. */
  function restore(id: string): void {
    if (!working) void attempt(() => client.restoreFromTrash(sessionId, id).then(setRestored).finally(askAgain))
  }

  return (
    <Dialog wide title="Trash" underWay={working && 'Restoring…'} onClose={onClose}>
      <p>What an undo or a redo replaces or deletes is kept here for 30 days.</p>
      {!items && !failure && <p role="status">Loading…</p>}
      {items && (
        <ul className="card rows trash" aria-label="Trash">
          {items.length === 0 && <li>The trash is empty.</li>}
          {rows.slice(0, limit).map(({ item: { id, path, at, why, passedOver }, items, folder }) => (
            <li key={id}>
              <code>{groupName({ folder, items }, path)}</code>
              {folder ? (
                <Button
                  aria-label={`Show the files in ${revealed(folder)}`}
                  onClick={() => setOpened([...opened, folder])}
                >
                  Show files
                </Button>
              ) : (
                <Button
                  aria-label={`Restore ${passedOver ? 'an earlier version of ' : ''}${revealed(pathName(path))}`}
                  onClick={() => restore(id)}
                >
                  Restore
                </Button>
              )}
              <small>
                {passedOver ? 'An earlier version, from between two calls' : `As it was before ${CAUSES[why]}`},{' '}
                <time dateTime={new Date(at).toISOString()}>{TIME.format(at)}</time>
              </small>
            </li>
          ))}
          {rows.length > limit && (
            <li>
              <ShowMore left={rows.length - limit} noun="item" onClick={() => setLimit(limit + PAGE_ITEMS)} />
            </li>
          )}
        </ul>
      )}
      {(error ?? failure) ? (
        <Failure text={error ?? failure ?? ''} onRetry={failure ? askAgain : undefined} />
      ) : (
        restored && <p role="status">{revealed(restoredText(restored))}</p>
      )}
    </Dialog>
  )
}

function kindOf({ at, passedOver }: TrashItem): string {
  return `${at} ${passedOver}`
}

function restoredText({ path, replaced, git }: RestoreResult): string {
  const partly = git.some(({ outcome }) => outcome === 'stays')
  return [
    `${partly ? 'Partly restored' : 'Restored'} ${pathName(path)}.`,
    ...git.map(({ message }) => message),
    ...(replaced ? ['What it replaced is now in the trash.'] : []),
  ].join(' ')
}
