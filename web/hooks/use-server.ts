import { useCallback, useEffect, useState } from 'react'
import { ApiError, type Client, type ListedSession, messageOf, type ServerConfig } from '../belay.ts'
import { useVisible } from './use-visible.ts'

const POLL_MS = 2_000
const PAGE_SESSIONS = 50

interface Known {
  config?: ServerConfig
  sessions: ListedSession[]
  hasMore: boolean
  problem?: { type: 'signed-out' | 'offline' | 'refused'; message: string }
}

export interface Server extends Known {
  refresh(): void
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

  return { ...known, refresh, showMore: () => setPages(pages + 1) }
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
  return { type: status === 401 ? 'signed-out' : status === 0 ? 'offline' : 'refused', message: messageOf(error) }
}
