import { useCallback, useEffect, useRef } from 'react'
import { type Client, newId } from '../belay.ts'
import { openSession } from '../hooks/use-address.ts'
import { untilAnswered } from './repeat.ts'

/** Forks at a message and opens the fork. It makes one fork however often it must ask, and gives up if the person leaves. */
export function useFork(client: Client, sessionId: string | undefined): (messageId: string) => Promise<void> {
  const forking = useRef<AbortController>(undefined)
  // biome-ignore lint/correctness/useExhaustiveDependencies: leaving the session ends it
  useEffect(() => () => forking.current?.abort(), [sessionId])

  return useCallback(
    async (messageId) => {
      if (!sessionId || forking.current) return
      forking.current = new AbortController()
      const { signal } = forking.current
      const key = newId('ses')
      try {
        openSession(
          (await untilAnswered(client, { signal }, (client) => client.fork(sessionId, { messageId, key }))).id,
        )
      } catch (error) {
        if (!signal.aborted) throw error
      } finally {
        forking.current = undefined
      }
    },
    [client, sessionId],
  )
}
