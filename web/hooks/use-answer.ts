import { useEffect, useState } from 'react'
import { messageOf } from '../belay.ts'

export interface Answer<T> {
  /** The latest that came. It stays while a newer one is on its way, and after a failure. */
  value?: T
  failure?: string
  /** Whether `value` or `failure` answers the present `ask`. */
  current: boolean
}

/** Calls `ask` whenever it is another function, so wrap it in `useCallback`. A late answer to an old one is dropped. */
export function useAnswer<T>(ask: () => Promise<T>): Answer<T> {
  const [latest, setLatest] = useState<{ to?: unknown; value?: T; failure?: string }>({})
  useEffect(() => {
    let wanted = true
    ask().then(
      (value) => wanted && setLatest({ to: ask, value }),
      (error: unknown) => wanted && setLatest(({ value }) => ({ to: ask, value, failure: messageOf(error) })),
    )
    return () => {
      wanted = false
    }
  }, [ask])
  const current = latest.to === ask
  return { value: latest.value, failure: current ? latest.failure : undefined, current }
}
