import { useRef } from 'react'
import { type Client, newId, type PermissionMode } from '../belay.ts'
import { openSession } from './use-address.ts'
import type { Draft } from './use-draft.ts'

interface SendOptions {
  client: Client
  sessionId: string | undefined
  /** For a session that the prompt has yet to create. */
  mode: PermissionMode | undefined
  draft: Draft
}

/** Sends prompts in the order typed. One that fails goes back into the box. */
export function useSend({ client, sessionId, mode, draft }: SendOptions): (text: string) => Promise<void> {
  const previous = useRef<Promise<unknown>>(Promise.resolve())
  const creating = useRef<Promise<string>>(undefined)
  // It may have arrived though its answer did not. Under the same id, sending it again starts nothing twice.
  const failed = useRef<{ text: string; id: string }>(undefined)

  async function create(): Promise<string> {
    try {
      const { id } = await client.createSession()
      if (mode) await client.setPermissionMode(id, mode)
      draft.carryTo(id)
      openSession(id)
      return id
    } finally {
      creating.current = undefined
    }
  }

  return async (text) => {
    const id = failed.current?.text === text ? failed.current.id : newId('msg')
    failed.current = undefined
    let target = sessionId
    try {
      if (!target) {
        creating.current ??= create()
        target = await creating.current
      }
      const to = target
      const sent = previous.current.then(() => client.prompt(to, { text, id, whenBusy: 'queue' }))
      previous.current = sent.catch(() => {})
      await sent
    } catch (error) {
      failed.current = { text, id }
      draft.restore(target, [text])
      throw error
    }
  }
}
