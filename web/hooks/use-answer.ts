import { useEffect, useMemo, useState } from 'react'
import { explain } from '../state/explain.ts'

export interface Answer<T> {
  /** The latest that came. It stays while a newer one is on its way, and after a failure. */
  value?: T
  failure?: string
  /** Whether `value` or `failure` answers the present `ask`. */
  current: boolean
  askAgain(): void
}

/** Calls `ask` whenever it is another function, so wrap it in `useCallback`. A late answer to an old one is dropped. */
export function useAnswer<T>(ask: () => Promise<T>): Answer<T> {
  const [latest, setLatest] = useState<{ to?: unknown; value?: T; failure?: string }>({})
  const [round, setRound] = useState(0)
  const request = useMemo(() => ({ ask, round }), [ask, round])
  useEffect(() => {
    let wanted = true
    request.ask().then(
      (value) => wanted && setLatest({ to: request, value }),
      (error: unknown) => wanted && setLatest(({ value }) => ({ to: request, value, failure: explain(error) })),
    )
    return () => {
      wanted = false
    }
  }, [request])
  const current = latest.to === request
  const askAgain = (): void => setRound((round) => round + 1)
  return { value: latest.value, failure: current ? latest.failure : undefined, current, askAgain }
}
