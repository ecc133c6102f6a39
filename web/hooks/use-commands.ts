import { useEffect, useMemo, useState } from 'react'
import { beginsTurn, type Client, type CommandInfo, type CommandOutputOptions } from '../belay.ts'
import type { Live } from '../state/live.ts'
import { useVisible } from './use-visible.ts'

/** How long to wait before asking again, while something runs and while nothing does. */
const POLL_MS = { active: 1_500, quiet: 10_000 }

/** A session's background commands. */
export interface SessionCommands {
  all: CommandInfo[]
  /** Those that run, and those that have ended since the latest prompt. */
  recent: CommandInfo[]
  /** Gives the output so far, without waiting for more. */
  readOutput(commandId: string, options: CommandOutputOptions): AsyncIterable<string>
  /** Resolves once the command's processes are gone. */
  end(commandId: string): Promise<void>
}

const NONE: CommandInfo[] = []

/** Polls the list, since `watchCommands` would hold one of the few connections that `useStreamSlot` keeps free for Stop. */
export function useCommands(client: Client, sessionId: string | undefined, live: Live): SessionCommands {
  const [known, setKnown] = useState({ sessionId, list: NONE })
  const [round, setRound] = useState(0)
  const isWatched = useVisible() && live.loaded
  const busy = live.status !== 'idle'
  const lastMessageId = live.messages.at(-1)?.id

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new step or round is a reason to ask at once
  useEffect(() => {
    if (!sessionId || !isWatched) return
    let timer: ReturnType<typeof setTimeout> | undefined
    let wanted = true
    async function poll(id: string): Promise<void> {
      // A failure is an outage, which the page reports already. The last list stays.
      const list = await client.commands(id).catch(() => undefined)
      if (!wanted) return
      const next = list && { sessionId: id, list }
      if (next) setKnown((before) => (JSON.stringify(before) === JSON.stringify(next) ? before : next))
      const isActive = busy || !list || list.some(({ running }) => running)
      timer = setTimeout(() => poll(id), POLL_MS[isActive ? 'active' : 'quiet'])
    }
    void poll(sessionId)
    return () => {
      wanted = false
      clearTimeout(timer)
    }
  }, [client, sessionId, isWatched, busy, lastMessageId, round])

  const all = known.sessionId === sessionId ? known.list : NONE
  const promptedAt = live.messages.findLast(beginsTurn)?.createdAt ?? 0
  return useMemo(
    () => ({
      all,
      recent: all.filter(({ end }) => !end || end.at >= promptedAt),
      readOutput: (commandId, options) =>
        client.commandOutput(sessionId ?? '', commandId, { ...options, follow: false }),
      async end(commandId) {
        const ended = await client.stopCommand(sessionId ?? '', commandId)
        setKnown((before) => ({ ...before, list: before.list.map((each) => (each.id === commandId ? ended : each)) }))
        setRound((round) => round + 1)
      },
    }),
    [client, sessionId, all, promptedAt],
  )
}
