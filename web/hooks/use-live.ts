import { useCallback, useEffect, useRef, useState } from 'react'
import type { Client } from '../belay.ts'
import { fetchEarlier, needsBoundary, PAGE_MESSAGES } from '../state/earlier.ts'
import { explain } from '../state/explain.ts'
import { applyLive, type Live, NOT_LOADED } from '../state/live.ts'
import { useStreamSlot } from './use-stream-slot.ts'
import { useVisible } from './use-visible.ts'

export interface Followed {
  id: string | undefined
  live: Live
  /** The id of the last event. */
  after?: number
  reconnecting?: boolean
  /** Why the stream has ended for good. */
  failure?: string
}

/** How many messages are loaded at a time in the search for where an undo begins. */
const SEARCH_MESSAGES = 500
/** How long a page that may not hold a stream open waits before it catches up again. */
const POLL_MS = 500

/** Follows a session from its tail while the page is visible, and renders at most once a frame. */
export function useLive(client: Client, id: string | undefined): Followed & { loadEarlier(): Promise<void> } {
  const [shown, setShown] = useState<Followed>({ id, live: NOT_LOADED })
  const latest = useRef(shown)
  const visible = useVisible()
  const mayHoldStream = useStreamSlot(visible && id !== undefined)

  useEffect(() => {
    if (latest.current.id !== id) latest.current = { id, live: NOT_LOADED }
    setShown(latest.current)
    if (!id || !visible) return
    const controller = new AbortController()
    const { signal } = controller
    let frame = 0
    function update(changes: Partial<Followed>): void {
      if (signal.aborted) return
      latest.current = { ...latest.current, ...changes }
      frame ||= requestAnimationFrame(() => {
        frame = 0
        setShown(latest.current)
      })
    }
    async function readEvents(sessionId: string): Promise<void> {
      const events = client.events(sessionId, {
        signal,
        tail: PAGE_MESSAGES,
        after: latest.current.after,
        onConnection: (state) => update({ reconnecting: state === 'reconnecting' }),
      })
      for await (const event of events) {
        update({ live: applyLive(latest.current.live, event), after: event.id ?? latest.current.after })
        // Each connection has this event as soon as it has caught up.
        if (!mayHoldStream && event.type === 'session.updated') return
      }
    }
    async function follow(sessionId: string): Promise<void> {
      while (!signal.aborted) {
        await readEvents(sessionId)
        await new Promise((resolve) => setTimeout(resolve, POLL_MS))
      }
    }
    follow(id).catch((error: unknown) => update({ failure: explain(error), reconnecting: false }))
    return () => {
      controller.abort()
      cancelAnimationFrame(frame)
    }
  }, [client, id, visible, mayHoldStream])

  const loadEarlier = useCallback(
    async (count = PAGE_MESSAGES): Promise<void> => {
      const { cursor } = latest.current.live
      if (!id || cursor === undefined) return
      const earlier = await fetchEarlier(client, id, cursor, count)
      const { live } = latest.current
      // Another request, a new tail or another session may have come first.
      if (latest.current.id !== id || live.cursor !== cursor) return
      const messages = [...earlier.messages, ...live.messages]
      latest.current = { ...latest.current, live: { ...live, messages, cursor: earlier.cursor } }
      setShown(latest.current)
    },
    [client, id],
  )

  const followed = shown.id === id ? shown : { id, live: NOT_LOADED }
  const searchFrom = !followed.reconnecting && needsBoundary(followed.live) && followed.live.cursor
  useEffect(() => {
    // A failure is most likely an outage, and the search goes on after that.
    if (searchFrom) loadEarlier(SEARCH_MESSAGES).catch(() => {})
  }, [searchFrom, loadEarlier])

  return { ...followed, loadEarlier }
}
