import { useCallback, useEffect, useState } from 'react'
import { ApiError, type Client, type ListedSession, type ServerConfig } from '../belay.ts'
import { explain } from '../state/explain.ts'
import { useVisible } from './use-visible.ts'

const POLL_MS = 2_000
const PAGE_SESSIONS = 50
/** A token with a control character, or a very long one, is refused as a bad header before Belay sees it. */
const TOKEN_REFUSALS = [400, 401, 431]

interface Known {
  config?: ServerConfig
  sessions: ListedSession[]
  hasMore: boolean
  problem?: { type: 'signed-out' | 'offline' | 'refused'; message: string }
}

export interface Server extends Known {
  refresh(): void
  /** Shows a change that the server has confirmed, without waiting for the next list. */
  amend(change: (sessions: ListedSession[]) => ListedSession[]): void
  showMore(): void
}

/** The server's settings and its list of sessions, which is polled while the tab is visible. */
export function useServer(client: Client): Server {
  const [known, setKnown] = useState<Known>({ sessions: [], hasMore: false })
  const [pages, setPages] = useState(1)
  const [round, setRound] = useState(0)
  const refresh = useCallback(() => setRound((round) => round + 1), [])
  const visible = useVisible()
  // After an outage the server may have other settings.
  const config = known.problem ? undefined : known.config

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round runs it again, and a new config must not
  useEffect(() => {
    if (!visible) return
    let current = true
    let timer: number | undefined
    void load(client, config, pages)
      .catch((error: unknown) => ({ problem: problemOf(error) }))
      .then((news) => {
        if (!current) return
        setKnown((known) => ({ ...known, problem: undefined, ...news }))
        if (news.problem?.type !== 'signed-out') timer = window.setTimeout(refresh, POLL_MS)
      })
    return () => {
      current = false
      clearTimeout(timer)
    }
  }, [client, pages, round, visible])

  const amend: Server['amend'] = (change) => {
    setKnown((known) => ({ ...known, sessions: change(known.sessions) }))
    // This also drops a list that is on its way, which may be from before the change.
    refresh()
  }

  return { ...known, refresh, amend, showMore: () => setPages(pages + 1) }
}

async function load(client: Client, knownConfig: ServerConfig | undefined, pages: number): Promise<Known> {
  const config = knownConfig ?? (await client.config())
  const sessions: ListedSession[] = []
  let cursor: string | undefined
  for (let page = 0; page === 0 || (cursor && page < pages); page++) {
    const next = await client.listSessions({ limit: PAGE_SESSIONS, cursor })
    sessions.push(...next.sessions)
    cursor = next.cursor
  }
  return { config, sessions, hasMore: cursor !== undefined }
}

function problemOf(error: unknown): Known['problem'] {
  const status = error instanceof ApiError ? error.status : undefined
  const isSignedOut = status !== undefined && TOKEN_REFUSALS.includes(status)
  return { type: isSignedOut ? 'signed-out' : status === 0 ? 'offline' : 'refused', message: explain(error) }
}
