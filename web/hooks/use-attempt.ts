import { useCallback, useState } from 'react'
import { messageOf } from '../belay.ts'

interface Attempts {
  /** Runs work, and keeps its failure for display. Never rejects. */
  attempt(work: () => Promise<unknown>): Promise<void>
  working: boolean
  error?: string
  dismiss(): void
}

export function useAttempt(): Attempts {
  const [error, setError] = useState<string>()
  const [running, setRunning] = useState(0)
  const dismiss = useCallback(() => setError(undefined), [])
  const attempt = useCallback(async (work: () => Promise<unknown>) => {
    setError(undefined)
    setRunning((count) => count + 1)
    await work().catch((error: unknown) => setError(messageOf(error)))
    setRunning((count) => count - 1)
  }, [])
  return { attempt, working: running > 0, error, dismiss }
}
