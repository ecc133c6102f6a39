import { type ReactNode, useEffect, useId, useRef } from 'react'
import { Button } from './button.tsx'

interface DialogProps {
  title: string
  /** The button that goes ahead. Without one, the dialog only shows something. */
  confirm?: ReactNode
  wide?: boolean
  onClose(): void
  children: ReactNode
}

export function Dialog({ title, confirm, wide, onClose, children }: DialogProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const titleId = useId()
  useEffect(() => dialog.current?.showModal(), [])
  return (
    <dialog ref={dialog} className={wide ? 'wide' : undefined} aria-labelledby={titleId} onClose={onClose}>
      <h2 id={titleId}>{title}</h2>
      {children}
      <footer>
        <Button onClick={() => dialog.current?.close()}>{confirm ? 'Cancel' : 'Close'}</Button>
        {confirm}
      </footer>
    </dialog>
  )
}
