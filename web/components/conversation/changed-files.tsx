import { FileDiff as FileDiffIcon, GitBranch, Lock } from 'lucide-react'
import { type ReactNode, useMemo, useState } from 'react'
import { type FileDiff, folderLabel, groupByFolder, type LoggedTurn, summaryOf } from '../../belay.ts'
import { diffRows } from '../../state/diff.ts'
import { count, revealed } from '../../state/format.ts'
import { nameOf, type TurnFile } from '../../state/undo.ts'
import { Button } from '../controls/button.tsx'
import { Fold } from '../controls/fold.tsx'
import { DiffView } from './diff-view.tsx'

const FIRST_FILES = 8
const MORE_FILES = 200

/** What a turn changed, and how much of that is undone. */
export function ChangedFiles({ files, git }: { files: TurnFile[]; git: LoggedTurn['git'] }): ReactNode {
  const states = [...files, ...git].map(({ undone }) => undone)
  const [someUndone, allUndone] = [states.includes(true), !states.includes(false)]
  const diffs = shownDiffs(files)
  // Where all are in the same state, the header says it once.
  const stateOf = (undone: boolean): ReactNode =>
    someUndone && !allUndone && <span className="tag">{undone ? 'undone' : 'still changed'}</span>
  return (
    <section className="card changes" aria-label="Changed files" data-undone={allUndone || undefined}>
      <header>
        <FileDiffIcon aria-hidden />
        <strong>{files.length > 0 ? count(files.length, 'file') : "Git's state"} changed</strong>
        {someUndone && <span className="tag">{allUndone ? 'Undone' : 'Partly undone'}</span>}
        {diffs.length > 0 && <LineCounts {...summaryOf(diffs)} />}
      </header>
      <FileList files={files} stateOf={stateOf} />
      {git.map(({ path, undone }) => (
        <div key={path} className="change">
          <GitBranch aria-hidden />
          <span className="clip">{revealed(nameOf(path))}</span>
          {stateOf(undone)}
        </div>
      ))}
    </section>
  )
}

interface FileListProps {
  files: TurnFile[]
  /** The folded folder whose files these are. */
  within?: string
  stateOf(undone: boolean): ReactNode
}

function FileList({ files, within, stateOf }: FileListProps): ReactNode {
  const [limit, setLimit] = useState(FIRST_FILES)
  const rows = useMemo(() => {
    const kindOf = ({ status, undone }: TurnFile): string => `${status} ${undone}`
    return groupByFolder(files, { pathOf: ({ path }) => path, kindOf, opened: within ? [within] : [] })
  }, [files, within])
  const left = rows.slice(limit).reduce((sum, { items }) => sum + items.length, 0)
  return (
    <>
      {rows.slice(0, limit).map(({ item, items, folder }) => {
        if (!folder) return <ChangedFile key={item.path} file={item} state={stateOf(item.undone)} />
        const diffs = shownDiffs(items)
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
              <FileList files={items} within={folder} stateOf={stateOf} />
            </div>
          </Fold>
        )
      })}
      {left > 0 && (
        <Button look="quiet" onClick={() => setLimit(limit + MORE_FILES)}>
          Show more ({count(left, 'file')} left)
        </Button>
      )}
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

function ChangedFile({ file: { path, status, diff }, state }: { file: TurnFile; state: ReactNode }): ReactNode {
  const name = (
    <>
      <FileName path={path} status={status} />
      {state}
    </>
  )
  if (diff && !diff.private) {
    return (
      <Fold
        summary={
          <>
            {name}
            <LineCounts {...diff} />
          </>
        }
      >
        <DiffView patch={diff.patch} />
      </Fold>
    )
  }
  // The patch of a private file is one sentence, which gives its sizes.
  return (
    <div className="change">
      {diff ? <Lock aria-hidden /> : <FileDiffIcon aria-hidden />}
      {name}
      {diff && <small>{diffRows(diff.patch).at(-1)?.text}</small>}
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
