import { FileDiff as FileDiffIcon } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { type FileDiff, summaryOf } from '../../belay.ts'
import { count, revealed } from '../../state/format.ts'
import { Button } from '../controls/button.tsx'
import { Fold } from '../controls/fold.tsx'
import { DiffView } from './diff-view.tsx'

const FIRST_FILES = 8
const MORE_FILES = 200

export function ChangedFiles({ diffs, undone }: { diffs: FileDiff[]; undone: 'none' | 'some' | 'all' }): ReactNode {
  const [limit, setLimit] = useState(FIRST_FILES)
  return (
    <section className="card changes" aria-label="Changed files" data-undone={undone === 'all' || undefined}>
      <header>
        <FileDiffIcon aria-hidden />
        <strong>{count(diffs.length, 'file')} changed</strong>
        {undone !== 'none' && <span className="tag">{undone === 'all' ? 'Undone' : 'Partly undone'}</span>}
        <LineCounts {...summaryOf(diffs)} />
      </header>
      {diffs.slice(0, limit).map((diff) => (
        <Fold
          key={diff.file}
          summary={
            <>
              <code className="clip path" title={revealed(diff.file)}>
                <bdi dir="ltr">{revealed(diff.file)}</bdi>
              </code>
              {diff.status !== 'modified' && <span className="tag">{diff.status}</span>}
              <LineCounts {...diff} />
            </>
          }
        >
          <DiffView patch={diff.patch} />
        </Fold>
      ))}
      {diffs.length > limit && (
        <Button look="quiet" onClick={() => setLimit(limit + MORE_FILES)}>
          Show more ({count(diffs.length - limit, 'file')} left)
        </Button>
      )}
    </section>
  )
}

function LineCounts({ additions, deletions }: Pick<FileDiff, 'additions' | 'deletions'>): ReactNode {
  return (
    <span className="line-counts">
      <ins>+{additions}</ins> <del>−{deletions}</del>
    </span>
  )
}
