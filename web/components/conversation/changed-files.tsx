import { FileDiff as FileDiffIcon, GitBranch, Lock, Undo2 } from 'lucide-react'
import { type ReactNode, use, useMemo, useState } from 'react'
import {
  type ChangeSummary,
  count,
  diffRows,
  type FileDiff,
  folderLabel,
  groupByFolder,
  revealed,
  summaryOf,
} from '../../belay.ts'
import { pathName } from '../../state/names.ts'
import type { TurnFile, TurnRepository } from '../../state/undo.ts'
import { IconButton } from '../controls/button.tsx'
import { Fold } from '../controls/fold.tsx'
import { ShowMore } from '../controls/show-more.tsx'
import { DiffView } from './diff-view.tsx'
import { RequestedDiff } from './requested-diff.tsx'
import { SceneContext } from './scene.ts'

const FIRST_FILES = 8
const MORE_FILES = 200

interface ChangedFilesProps {
  /** The turn's prompt. */
  messageId: string
  files: TurnFile[]
  /** Present if the turn's summary lists only some of its files. */
  total: ChangeSummary | undefined
  repositories: TurnRepository[]
}

/** What a turn changed, and how much of that is undone. */
export function ChangedFiles({ messageId, files, total, repositories }: ChangedFilesProps): ReactNode {
  const fileCount = Math.max(files.length, total?.files ?? 0)
  const states = [...files, ...repositories].map(({ undone }) => undone)
  const [someUndone, allUndone] = [states.includes(true), !states.includes(false)]
  const diffs = shownDiffs(files)
  // Where all are in the same state, the header says it once.
  const stateOf = (undone: boolean): ReactNode =>
    someUndone && !allUndone && <span className="tag">{undone ? 'undone' : 'still changed'}</span>
  return (
    <article className="card changes" aria-label="Changed files" data-undone={allUndone || undefined}>
      <header>
        <FileDiffIcon aria-hidden />
        <strong>{files.length > 0 ? count(fileCount, 'file') : "Git's state"} changed</strong>
        {someUndone && <span className="tag">{allUndone ? 'Undone' : 'Partly undone'}</span>}
        {(total || diffs.length > 0) && <LineCounts {...(total ?? summaryOf(diffs))} />}
      </header>
      <FileList messageId={messageId} files={files} stateOf={stateOf} />
      {fileCount > files.length && <p className="card-note">And {count(fileCount - files.length, 'more file')}.</p>}
      {repositories.map(({ path, undone, parts }) => (
        <div key={path} className="change">
          <GitBranch aria-hidden />
          <span className="clip">{revealed(pathName(path))}</span>
          {stateOf(undone)}
          {parts.length > 0 && <small>{revealed(parts.join(', '))}</small>}
        </div>
      ))}
    </article>
  )
}

interface FileListProps {
  messageId: string
  files: TurnFile[]
  /** The folded folder whose files these are. */
  within?: string
  stateOf(undone: boolean): ReactNode
}

function FileList({ messageId, files, within, stateOf }: FileListProps): ReactNode {
  const [limit, setLimit] = useState(FIRST_FILES)
  const rows = useMemo(() => {
    const kindOf = ({ status, undone }: TurnFile): string => `${status} ${undone}`
    return groupByFolder(files, { pathOf: ({ path }) => path, kindOf, opened: within ? [within] : [] })
  }, [files, within])
  const left = rows.slice(limit).reduce((sum, { items }) => sum + items.length, 0)
  return (
    <>
      {rows.slice(0, limit).map(({ item, items, folder }) => {
        if (!folder)
          return <ChangedFile key={item.path} messageId={messageId} file={item} state={stateOf(item.undone)} />
        // Counting only the files that the summary lists would give a false figure.
        const diffs = items.some(({ isUnlisted }) => isUnlisted) ? [] : shownDiffs(items)
        const summary = (
          <>
            <FileName path={folderLabel(folder, items.length)} status={item.status} />
            {stateOf(item.undone)}
            {diffs.length > 0 && <LineCounts {...summaryOf(diffs)} />}
          </>
        )
        return (
          <Fold key={item.path} summary={summary}>
            <div className="card changes">
              <FileList messageId={messageId} files={items} within={folder} stateOf={stateOf} />
            </div>
          </Fold>
        )
      })}
      <ShowMore left={left} noun="file" onClick={() => setLimit(limit + MORE_FILES)} />
    </>
  )
}

function shownDiffs(files: readonly TurnFile[]): FileDiff[] {
  return files.flatMap(({ diff }) => (diff && !diff.private ? diff : []))
}

function FileName({ path, status }: Pick<TurnFile, 'path' | 'status'>): ReactNode {
  return (
    <>
      <code className="clip path" title={revealed(path)}>
        <bdi dir="ltr">{revealed(path)}</bdi>
      </code>
      {status !== 'modified' && <span className="tag">{status}</span>}
    </>
  )
}

function ChangedFile({ messageId, file, state }: { messageId: string; file: TurnFile; state: ReactNode }): ReactNode {
  const { path, status, diff, isUnlisted, undone } = file
  const { onUndo } = use(SceneContext)
  const undo = onUndo && !undone && (
    <IconButton
      label="Undo this file"
      aria-description={revealed(path)}
      icon={Undo2}
      onClick={() => onUndo({ messageId, paths: [path] })}
    />
  )
  const name = (
    <>
      <FileName path={path} status={status} />
      {state}
    </>
  )
  if (isUnlisted || (diff && !diff.private)) {
    return (
      <Fold
        summary={
          <>
            {name}
            {diff && <LineCounts {...diff} />}
          </>
        }
        action={undo}
      >
        {diff && !diff.omitted ? <DiffView patch={diff.patch} /> : <RequestedDiff messageId={messageId} path={path} />}
      </Fold>
    )
  }
  // The patch of a private file is one sentence, which gives its sizes.
  return (
    <div className="change">
      {diff ? <Lock aria-hidden /> : <FileDiffIcon aria-hidden />}
      {name}
      {diff && <small>{diffRows(diff.patch).at(-1)?.text}</small>}
      {undo}
    </div>
  )
}

function LineCounts({ additions, deletions }: Pick<FileDiff, 'additions' | 'deletions'>): ReactNode {
  return (
    <span className="line-counts">
      <ins>+{additions}</ins> <del>−{deletions}</del>
    </span>
  )
}
