import type { ReactNode } from 'react'
import { argumentRows } from '../../../state/calls.ts'
import { revealed } from '../../../state/format.ts'

export function Arguments({ args }: { args: unknown }): ReactNode {
  const rows = argumentRows(args)
  if (rows.length === 0) return null
  return (
    <dl className="arguments">
      {rows.map(([name, value]) => (
        <div key={name}>
          <dt>{revealed(name)}</dt>
          <dd>{revealed(value)}</dd>
        </div>
      ))}
    </dl>
  )
}
