import type { ReactNode } from 'react'
import { Button } from './button.tsx'

/** Says why something could not be loaded or done. Under a long list, it scrolls into view. */
export function Failure({ text, onRetry }: { text: string; onRetry?: (() => void) | undefined }): ReactNode {
  return (
    <div className="failure" ref={bringIntoView}>
      <p role="alert">{text}</p>
      {onRetry && <Button onClick={onRetry}>Retry</Button>}
    </div>
  )
}

export function bringIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'nearest' })
}
