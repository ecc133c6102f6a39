import { useEffect, useState } from 'react'

const KEY = 'belay.drafts'
const NEW_CHAT = ''

type Drafts = Record<string, string | undefined>

export interface Draft {
  text: string
  set(text: string): void
  /** Puts prompts that were not sent into a session's box, ahead of what has been typed since. */
  restore(sessionId: string | undefined, prompts: string[]): void
  /** What was typed while a new chat's session was being created goes with it. */
  carryTo(sessionId: string): void
}

/** What is in the message box. Each session has its own, and it outlasts a reload. */
export function useDraft(sessionId = NEW_CHAT): Draft {
  const [drafts, setDrafts] = useState<Drafts>(() => JSON.parse(sessionStorage.getItem(KEY) ?? '{}'))

  useEffect(() => {
    try {
      sessionStorage.setItem(KEY, JSON.stringify(drafts))
    } catch {
      // A draft beyond the browser's quota stays in the box, until a reload.
    }
  }, [drafts])

  const change = (edit: (drafts: Drafts) => Drafts): void => setDrafts((drafts) => ({ ...drafts, ...edit(drafts) }))
  return {
    text: drafts[sessionId] ?? '',
    set: (text) => change(() => ({ [sessionId]: text })),
    restore: (id = NEW_CHAT, prompts = []) =>
      change((drafts) => ({ [id]: [...prompts, drafts[id]].filter(Boolean).join('\n\n') })),
    carryTo: (id) => change((drafts) => ({ [id]: drafts[NEW_CHAT], [NEW_CHAT]: undefined })),
  }
}
