import { useEffect, useEffectEvent, useLayoutEffect, useMemo, useState, useSyncExternalStore } from 'react'
import { beginsTurn, type Client, type PermissionMode, type PromptInput, type SessionStatus } from '../belay.ts'
import { openSession } from '../hooks/use-address.ts'
import type { Live } from '../state/live.ts'
import { NEW_CHAT, Outbox } from './outbox.ts'
import { type ListedPrompt, listPrompts } from './prompts.ts'
import type { Draft } from './use-draft.ts'

interface OutboxOptions {
  client: Client
  sessionId: string | undefined
  live: Live
  draft: Draft
  onStopRefused(error: unknown): void
}

/** The outbox, as one chat sees it. */
export interface ChatOutbox {
  /** The session's status, or the one that it will have once what is on its way has arrived. */
  status: SessionStatus['type']
  prompts: ListedPrompt[]
  /** The server has yet to answer a stop. */
  isStopPending: boolean
  /** False if the browser has no room to keep it all. */
  isSaved: boolean
  /** The mode for the session that a new chat has yet to create. */
  firstMode: PermissionMode | undefined
  setFirstMode(mode: PermissionMode): void
  send(input: PromptInput, earlier?: ListedPrompt): void
  /** Stops, or forces a stop that is under way. */
  stop(): void
  remove(prompt: ListedPrompt): Promise<{ removed: boolean }>
}

export function useOutbox({ client, sessionId, live, draft, onStopRefused }: OutboxOptions): ChatOutbox {
  const chatId = sessionId ?? NEW_CHAT
  const outbox = useMemo(() => new Outbox(client), [client])
  const { prompts, stops, firstMode } = useSyncExternalStore(outbox.contents.subscribe, outbox.contents.get)

  // The answer to a stop may come before the event that tells of it.
  const [stoppedTurn, setStoppedTurn] = useState<string>()
  const head = live.messages.findLast(beginsTurn)
  const runningTurn = live.status === 'idle' || head?.outcome ? undefined : head?.id

  const onCreated = useEffectEvent((id: string) => {
    // The person may have gone to another session meanwhile.
    if (sessionId) return
    draft.moveTo(id)
    openSession(id)
  })
  const onRefused = useEffectEvent((error: unknown) => {
    setStoppedTurn(undefined)
    onStopRefused(error)
  })
  useEffect(
    () => outbox.start({ onCreated: (id) => onCreated(id), onStopRefused: (error) => onRefused(error) }),
    [outbox],
  )
  useEffect(() => void outbox.recover(chatId), [outbox, chatId])
  // biome-ignore lint/correctness/useExhaustiveDependencies: the session may already have a prompt that was just recovered
  useLayoutEffect(
    () => outbox.reconcile(chatId, live.messages, live.waiting ?? []),
    [outbox, chatId, live.messages, live.waiting, prompts.length],
  )

  // What is undelivered is kept, but a closed tab does not deliver it.
  const isDelivering = stops.length > 0 || prompts.some(({ state }) => state === 'sending' || state === 'stopping')
  const isSaved = outbox.contents.isSaved && draft.isSaved
  useWarningOnLeave(isDelivering || !isSaved)

  const listed = listPrompts(
    live,
    prompts.filter((prompt) => prompt.sessionId === chatId),
  )
  const has = (state: ListedPrompt['state']): boolean => listed.some((prompt) => prompt.state === state)
  const isStopPending = stops.some((stop) => stop.sessionId === chatId) || has('stopping')
  const isStarting = live.status === 'idle' && (has('sending') || has('queued'))
  const isStopping = isStopPending || (runningTurn !== undefined && runningTurn === stoppedTurn)
  const status = isStopping ? 'stopping' : isStarting ? 'busy' : live.status

  return {
    status,
    prompts: listed,
    isStopPending,
    isSaved,
    firstMode,
    setFirstMode: (mode) => outbox.setFirstMode(mode),
    send: (input, earlier) => outbox.send(chatId, input, earlier),
    stop() {
      outbox.stop(chatId, status === 'stopping' ? 'force' : 'auto')
      setStoppedTurn(runningTurn)
    },
    async remove({ id, runId }) {
      outbox.remove(id)
      return runId ? client.removeWaiting(chatId, id) : { removed: true }
    },
  }
}

function useWarningOnLeave(enabled: boolean): void {
  useEffect(() => {
    if (!enabled) return
    const warn = (event: Event): void => event.preventDefault()
    addEventListener('beforeunload', warn)
    return () => removeEventListener('beforeunload', warn)
  }, [enabled])
}
