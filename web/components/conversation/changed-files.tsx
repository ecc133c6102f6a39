import { FileDiff as FileDiffIcon, GitBranch, Lock } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { type FileDiff, type LoggedTurn, summaryOf } from '../../belay.ts'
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
  const [limit, setLimit] = useState(FIRST_FILES)
  const states = [...files, ...git].map(({ undone }) => undone)
  const [someUndone, allUndone] = [states.includes(true), !states.includes(false)]
  const diffs = files.flatMap(({ diff }) => (diff && !diff.private ? diff : []))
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
      {files.slice(0, limit).map((file) => (
        <ChangedFile key={file.path} file={file} state={stateOf(file.undone)} />
      ))}
      {files.length > limit && (
        <Button look="quiet" onClick={() => setLimit(limit + MORE_FILES)}>
          Show more ({count(files.length - limit, 'file')} left)
        </Button>
      )}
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

function ChangedFile({ file: { path, status, diff }, state }: { file: TurnFile; state: ReactNode }): ReactNode {
  const name = (
    <>
      <code className="clip path" title={revealed(path)}>
        <bdi dir="ltr">{revealed(path)}</bdi>
      </code>
      {status !== 'modified' && <span className="tag">{status}</span>}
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
