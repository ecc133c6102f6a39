import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from 'react'

const NEAR_END_PX = 32

interface Follow {
  scroller: RefObject<HTMLElement | null>
  following: boolean
  toEnd(): void
  /** For a change that adds content above what is being read. */
  keepingPlace(change: () => void): void
}

/** Keeps a scroller at its end as its content grows, until the reader scrolls up. A new `trigger` starts that again. */
export function useFollow(trigger: unknown): Follow {
  const scroller = useRef<HTMLElement>(null)
  const pinned = useRef(true)
  const [following, setFollowing] = useState(true)

  const toEnd = useCallback(() => {
    pinned.current = true
    setFollowing(true)
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight })
  }, [])

  // biome-ignore lint/correctness/useExhaustiveDependencies: the trigger is there to run it again
  useLayoutEffect(toEnd, [trigger])

  useLayoutEffect(() => {
    const element = scroller.current
    if (!element?.firstElementChild) return
    const isAtEnd = (): boolean => element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX
    const pin = (value: boolean): void => {
      pinned.current = value
      setFollowing(value)
    }
    let top = element.scrollTop
    const listening = new AbortController()
    const onScroll = (): void => {
      if (isAtEnd() || element.scrollTop < top) pin(isAtEnd())
      top = element.scrollTop
    }
    // What the reader unfolds must stay under the pointer.
    const onClick = ({ target }: Event): void => {
      if (target instanceof Element && target.closest('[aria-expanded=false]')) pinned.current = false
    }
    element.addEventListener('scroll', onScroll, { signal: listening.signal })
    element.addEventListener('click', onClick, { signal: listening.signal })
    const observer = new ResizeObserver(() => {
      if (pinned.current) toEnd()
      else pin(isAtEnd())
      top = element.scrollTop
    })
    observer.observe(element)
    observer.observe(element.firstElementChild)
    return () => {
      listening.abort()
      observer.disconnect()
    }
  }, [toEnd])

  function keepingPlace(change: () => void): void {
    const element = scroller.current
    if (!element) return
    pinned.current = false
    const below = element.scrollHeight - element.scrollTop
    change()
    element.scrollTop = element.scrollHeight - below
  }

  return { scroller, following, toEnd, keepingPlace }
}
