import { type ReactNode, use } from 'react'
import { count, revealed, type SourcePart } from '../../belay.ts'
import { Fold } from '../controls/fold.tsx'
import { Link } from './markdown.tsx'
import { SceneContext } from './scene.ts'

/** A longer list starts folded. */
const MAX_UNFOLDED = 5

/** The pages and documents that the provider says a reply draws on, each once. */
export function Sources({ sources }: { sources: SourcePart[] }): ReactNode {
  const { undone } = use(SceneContext)
  const distinct = [...new Map(sources.map((source) => [placeOf(source) + source.title, source])).values()]
  return (
    <div className="aside" data-undone={sources.every(({ id }) => undone.has(id)) || undefined}>
      <Fold summary={count(distinct.length, 'source')} open={distinct.length <= MAX_UNFOLDED}>
        <ol className="sources" aria-label="Sources">
          {distinct.map((source) => (
            <li key={source.id}>
              <Link href={source.sourceType === 'url' ? source.url : undefined}>
                {revealed(source.title || placeOf(source))}
              </Link>{' '}
              {source.title && <small>{revealed(hostOf(source) || placeOf(source))}</small>}
            </li>
          ))}
        </ol>
      </Fold>
    </div>
  )
}

function placeOf(source: SourcePart): string {
  return source.sourceType === 'url' ? source.url : (source.filename ?? '')
}

/** A title can say anything, so the reader is also shown where a link leads. */
function hostOf(source: SourcePart): string | undefined {
  return source.sourceType === 'url' && URL.canParse(source.url) ? new URL(source.url).host : undefined
}
