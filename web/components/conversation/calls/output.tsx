import type { ReactNode } from 'react'

interface OutputProps {
  label: string
  text: string
  /** It stays scrolled to its end as it grows. */
  follows?: boolean
}

export function Output({ label, text, follows }: OutputProps): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex lint/a11y/useSemanticElements: it scrolls, and keys must reach it
    <div className="output" role="group" aria-label={label} tabIndex={0} data-follow={follows || undefined}>
      <pre>{text}</pre>
    </div>
  )
}
