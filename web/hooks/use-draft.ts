import { useState } from 'react'

const keyOf = (sessionId: string | undefined): string => `belay.draft:${sessionId ?? 'new'}`

export interface Draft {
  text: string
  set(text: string): void
  /** Puts prompts that were not sent into a session's box, ahead of what has been typed since. */
  restore(sessionId: string | undefined, prompts: string[]): void
}

/** What is in the message box. Each session has its own, and it outlasts a reload. */
export function useDraft(sessionId: string | undefined): Draft {
  const [drafts, setDrafts] = useState<Record<string, string>>(() => ({ ...sessionStorage }))

  function change(key: string, edit: (text: string) => string): void {
    setDrafts((drafts) => {
      const text = edit(drafts[key] ?? '')
      try {
        sessionStorage.setItem(key, text)
      } catch {
        // A draft beyond the browser's quota stays in the box, until a reload.
        sessionStorage.removeItem(key)
      }
      return { ...drafts, [key]: text }
    })
  }

  return {
    text: drafts[keyOf(sessionId)] ?? '',
    set: (text) => change(keyOf(sessionId), () => text),
    restore: (id, prompts) => change(keyOf(id), (text) => [...prompts, text].filter(Boolean).join('\n\n')),
  }
}
