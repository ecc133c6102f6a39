import { LoaderCircle } from 'lucide-react'
import { memo, type ReactNode, use } from 'react'
import { count, partialArguments, revealed, type StreamedCall, stringAt, subjectOf } from '../../../belay.ts'
import { argumentRows, headingOf } from '../../../state/calls.ts'
import { Fold } from '../../controls/fold.tsx'
import { StreamedCallsContext } from '../scene.ts'
import { Output } from './output.tsx'

/** Laying out more than this in each frame would hold up a stop. The finished call shows all. */
const SHOWN_CHARACTERS = 6_000

/** The calls of a step whose arguments are still coming. */
export function StreamedCards({ messageId }: { messageId: string }): ReactNode {
  const calls = use(StreamedCallsContext).filter((call) => call.messageId === messageId)
  return calls.map((call) => <StreamedCard key={call.partId} call={call} />)
}

const StreamedCard = memo(({ call: { name, text } }: { call: StreamedCall }): ReactNode => {
  const args = partialArguments(text)
  const subject = subjectOf(args, '')
  const rows = argumentRows(args).filter(([, value]) => value !== subject || value.includes('\n'))
  const body = rows.map(([key, value]) => (rows.length > 1 ? `${key}: ${value}` : value)).join('\n')
  const lines = stringAt(args, 'content')?.trimEnd().split('\n').length
  return (
    <div className="part part-tool">
      <article className="card tool" data-state="running" aria-label={`${name} call`}>
        <Fold
          open={body !== ''}
          summary={
            <>
              <strong className="clip">{revealed(name)}</strong> <code className="clip">{headingOf(subject)}</code>{' '}
              <span className="tool-state">
                <LoaderCircle aria-hidden className="spin" />
                {lines ? `Preparing, ${count(lines, 'line')}` : 'Preparing'}
              </span>
            </>
          }
        >
          <Output
            label="Arguments so far"
            text={revealed(body.slice(-SHOWN_CHARACTERS).replaceAll('\r\n', '\n'))}
            follows
          />
        </Fold>
      </article>
    </div>
  )
})
