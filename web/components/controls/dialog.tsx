import { type ReactNode, type SyntheticEvent, useEffect, useId, useRef, useState } from 'react'
import { Button } from './button.tsx'

/** A request may hang, and the dialog must not then lock the page for good. */
const PATIENCE_MS = 8_000
/** The footer stays in view, and covers about this much of the content. */
const FOOTER_PX = 48

interface DialogProps {
  title: string
  /** The button that goes ahead. Without one, the dialog only shows something. */
  confirm?: ReactNode
  wide?: boolean
  /** Says what is under way and can no longer be called off. Meanwhile the dialog has no Cancel, and Esc does nothing. */
  underWay?: string | false
  onClose(): void
  children: ReactNode
}

export function Dialog({ title, confirm, wide, underWay, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  useEffect(() => dialog.current?.showModal(), [])
  const end = useRef<HTMLDivElement>(null)
  const [hasMore, setHasMore] = useState(false)
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setHasMore(!entries.at(-1)?.isIntersecting), {
      root: dialog.current,
      rootMargin: `0px 0px -${FOOTER_PX}px`,
    })
    observer.observe(end.current as HTMLElement)
    return () => observer.disconnect()
  }, [])
  const [isSlow, setIsSlow] = useState(false)
  useEffect(() => {
    const timer = underWay ? setTimeout(() => setIsSlow(true), PATIENCE_MS) : undefined
    return () => {
      clearTimeout(timer)
      setIsSlow(false)
    }
  }, [underWay])

  /** A browser that does not know `closedby` closes a dialog at the second Esc, even if the first was refused. */
  function closed({ target }: SyntheticEvent): void {
    if (target !== dialog.current) return
    if (underWay) dialog.current.showModal()
    else onClose()
  }

  return (
    <dialog
      ref={dialog}
      className={wide ? 'wide' : undefined}
      aria-labelledby={titleId}
      closedby={underWay ? 'none' : undefined}
      onClose={closed}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
      <div ref={end} className="dialog-end" />
      <footer data-covering={hasMore || undefined}>
        {hasMore && !underWay && <p>Scroll down for more.</p>}
        {underWay && (
          <p role="status">
            {underWay}
            {isSlow && ' It cannot be called off, and goes on if you hide this.'}
          </p>
        )}
        {isSlow && <Button onClick={onClose}>Hide</Button>}
        <Button disabled={Boolean(underWay)} onClick={() => dialog.current?.close()}>
          {confirm ? 'Cancel' : 'Close'}
        </Button>
        {confirm}
      </footer>
    </dialog>
  )
}
