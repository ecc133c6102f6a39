import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react'

interface ScrollerProps {
  className: string
  label: string
  /** Is told whether some of the content is out of view. */
  onOverflow?(overflows: boolean): void
  children: ReactNode
}

/** A box that may scroll. While it does, it takes the focus, so that keys can scroll it in every browser. */
export function Scroller({ className, label, onOverflow, children }: ScrollerProps): ReactNode {
  const box = useRef<HTMLDivElement>(null)
  const [overflows, setOverflows] = useState(false)
  const measure = useEffectEvent((element: HTMLElement): void => {
    const isCut = element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1
    setOverflows(isCut)
    onOverflow?.(isCut)
  })
  useEffect(() => {
    const element = box.current as HTMLElement
    const observer = new ResizeObserver(() => measure(element))
    for (const each of [element, ...element.children]) observer.observe(each)
    return () => observer.disconnect()
  }, [])
  return (
    <div ref={box} className={className} {...(overflows && { role: 'group', 'aria-label': label, tabIndex: 0 })}>
      {children}
    </div>
  )
}
