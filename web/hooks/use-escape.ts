import { useEffect, useEffectEvent } from 'react'

/** Esc, unless it is held down or is closing something else. */
export function useEscape(enabled: boolean, action: () => void): void {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (!enabled || event.key !== 'Escape' || event.repeat || event.isComposing) return
    if (!document.querySelector('dialog[open]')) action()
  })
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => onKeyDown(event)
    addEventListener('keydown', listener)
    return () => removeEventListener('keydown', listener)
  }, [])
}
