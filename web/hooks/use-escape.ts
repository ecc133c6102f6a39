import { useEffect, useEffectEvent } from 'react'

/** Esc, unless it is held down or is closing something else. One press does one thing. */
export function useEscape(enabled: boolean, action: () => void): void {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (!enabled || event.key !== 'Escape' || event.repeat || event.isComposing) return
    if (event.defaultPrevented || document.querySelector('dialog[open]')) return
    event.preventDefault()
    action()
  })
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => onKeyDown(event)
    addEventListener('keydown', listener)
    return () => removeEventListener('keydown', listener)
  }, [])
}
