import { useCallback, useState } from 'react'
import { isUnanswered } from '../input/repeat.ts'
import { explain } from '../state/explain.ts'

export interface Attempts {
  /** Runs work, and keeps its failure for display. Never rejects. Return it from a button's `onClick`. */
  attempt(work: () => Promise<unknown>): Promise<void>
  working: boolean
  error?: string
  /** The failure is that the server did not answer. */
  isOutage: boolean
  dismiss(): void
}

export function useAttempt(): Attempts {
  const [failure, setFailure] = useState<{ error: string; isOutage: boolean }>()
  const [running, setRunning] = useState(0)
  const dismiss = useCallback(() => setFailure(undefined), [])
  const attempt = useCallback(async (work: () => Promise<unknown>) => {
    setFailure(undefined)
    setRunning((count) => count + 1)
    await work().catch((error: unknown) => setFailure({ error: explain(error), isOutage: isUnanswered(error) }))
    setRunning((count) => count - 1)
  }, [])
  return { attempt, working: running > 0, isOutage: false, ...failure, dismiss }
}
