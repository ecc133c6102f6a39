import type { ReactNode } from 'react'
import { argumentRows } from '../../../state/calls.ts'
import { Scroller } from '../../controls/scroller.tsx'
import { ExactText } from '../exact-text.tsx'

export function Arguments({ args }: { args: unknown }): ReactNode {
  const rows = argumentRows(args)
  if (rows.length === 0) return null
  return (
    <Scroller className="argument-box" label="Arguments">
      <dl className="arguments">
        {rows.map(([name, value]) => (
          <div key={name}>
            <dt>
              <ExactText text={name} />
            </dt>
            <dd>
              <ExactText text={value} />
            </dd>
          </div>
        ))}
      </dl>
    </Scroller>
  )
}
