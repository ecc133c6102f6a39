import type { LucideIcon } from 'lucide-react'
import { type ComponentProps, type MouseEvent, type ReactNode, useState } from 'react'

interface ButtonProps extends Omit<ComponentProps<'button'>, 'onClick' | 'onKeyDown'> {
  look?: 'plain' | 'primary' | 'quiet' | 'danger' | 'stop'
  icon?: LucideIcon
  /** If it returns a promise, the button takes no other press until that has settled. */
  onClick?(event: MouseEvent<HTMLButtonElement>): unknown
}

/**
 * One gesture is one action. The second click of a double click and the repeats of a held key are ignored, also where
 * the first press was on another button, whose place this one has taken since.
 */
export function Button({
  look = 'plain',
  icon: Icon,
  children,
  className = '',
  onClick,
  ...rest
}: ButtonProps): ReactNode {
  const [working, setWorking] = useState(false)

  function press(event: MouseEvent<HTMLButtonElement>): void {
    if (working || event.detail > 1) {
      // A submit button would still send its form.
      event.preventDefault()
      return
    }
    const work = onClick?.(event)
    if (!(work instanceof Promise)) return
    setWorking(true)
    void work.finally(() => setWorking(false))
  }

  return (
    <button
      type="button"
      className={`button ${look} ${className}`}
      // Unlike `disabled`, this leaves the focus where it is.
      aria-disabled={working || undefined}
      onClick={press}
      onKeyDown={(event) => event.repeat && event.key === 'Enter' && event.preventDefault()}
      {...rest}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  )
}

export function IconButton({ label, className = '', ...rest }: ButtonProps & { label: string }): ReactNode {
  return <Button look="quiet" className={`icon-only ${className}`} aria-label={label} title={label} {...rest} />
}
