// A browser opens six connections to a server, for all of its tabs together, and an event stream holds one for good.
// So that some are left for Stop, only the few pages that were last shown or used keep their stream open.
import { useEffect, useState } from 'react'
import { newId } from '../belay.ts'

const MAX_STREAMS = 3
/** What shows that a person has turned to this page. */
const USES = ['focus', 'pointerdown', 'keydown']

interface Announcement {
  claimId: string
  /** False once the page no longer needs a stream. */
  isClaimed: boolean
}

/**
 * Whether this page may hold a stream open. Each page announces its claim, and gives way once it has heard enough later
 * ones. Nobody waits for an answer, so a page that has crashed or hangs blocks no other. Web Locks would be no simpler,
 * and a page that is served over plain HTTP has none.
 */
export function useStreamSlot(isWanted: boolean): boolean {
  const [hasSlot, setHasSlot] = useState(true)
  useEffect(() => {
    if (!isWanted) return
    const channel = new BroadcastChannel('belay.streams')
    const claimId = newId('tab')
    const laterClaims = new Set<string>()
    const announce = (isClaimed: boolean): void => channel.postMessage({ claimId, isClaimed } satisfies Announcement)
    function claim(): void {
      laterClaims.clear()
      setHasSlot(true)
      announce(true)
    }
    channel.onmessage = ({ data }: MessageEvent<Announcement>) => {
      if (data.isClaimed) laterClaims.add(data.claimId)
      else laterClaims.delete(data.claimId)
      setHasSlot(laterClaims.size < MAX_STREAMS)
    }
    const listening = new AbortController()
    const { signal } = listening
    for (const use of USES) addEventListener(use, () => laterClaims.size > 0 && claim(), { signal })
    addEventListener('pagehide', () => announce(false), { signal })
    claim()
    return () => {
      listening.abort()
      announce(false)
      channel.close()
    }
  }, [isWanted])
  return hasSlot
}
