import { BelayError, type SessionInfo } from '../messages/index.ts'
import type { SessionStore } from '../record/index.ts'

const MAX_TITLE_LENGTH = 500

export interface SessionUpdate {
  /** Up to 500 characters. Line breaks and runs of spaces become one space. */
  title: string
}

/** It leaves `updatedAt` alone, so that a rename does not change which session is the folder's latest. */
export async function updateSession(store: SessionStore, id: string, changes: SessionUpdate): Promise<SessionInfo> {
  const title = checkTitle(changes?.title)
  const { info } = await store.update(id, (record) => ({ record: { ...record, info: { ...record.info, title } } }))
  return structuredClone(info)
}

function checkTitle(given: unknown): string {
  if (typeof given === 'string' && given.length > MAX_TITLE_LENGTH)
    throw new BelayError('invalid-input', `A title has at most ${MAX_TITLE_LENGTH} characters, not ${given.length}.`)
  const title = typeof given === 'string' ? given.replace(/[\s\p{Cc}]+/gu, ' ').trim() : ''
  if (!title) throw new BelayError('invalid-input', 'A title must be text that is not empty.')
  return title
}
