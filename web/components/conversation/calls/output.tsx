import type { ReactNode } from 'react'
import { Scroller } from '../../controls/scroller.tsx'

interface OutputProps {
  label: string
  text: string
  /** It stays scrolled to its end as it grows. */
  follows?: boolean
}

export function Output({ label, text, follows }: OutputProps): ReactNode {
  return (
    <Scroller className={follows ? 'output follows' : 'output'} label={label}>
      <pre>{text}</pre>
    </Scroller>
  )
}
