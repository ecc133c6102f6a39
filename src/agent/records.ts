import { BelayError, type SessionInfo } from '../messages/index.ts'
import { FRESH_PERMISSIONS } from '../permissions/index.ts'
import type { SessionRecord, SessionStore } from './store.ts'

export function newRecord(info: Pick<SessionInfo, 'id'> & Partial<SessionInfo>): SessionRecord {
  const now = Date.now()
  const { id, title = '', worktree, metadata = {}, createdAt = now, updatedAt = now } = info
  if (typeof id !== 'string' || !/^[^\p{C}]{1,200}$/u.test(id)) {
    throw new BelayError('invalid-input', `A session id is 1 to 200 printable characters, not ${JSON.stringify(id)}.`)
  }
  const summary = { additions: 0, deletions: 0, files: 0 }
  return {
    info: { id, title, ...(worktree !== undefined && { worktree }), metadata, createdAt, updatedAt, summary },
    revision: 0,
    epoch: 0,
    log: { after: 0, last: 0 },
    waiting: [],
    permissions: FRESH_PERMISSIONS,
  }
}

export function sessionNotFound(sessionId: string): BelayError {
  return new BelayError('session-not-found', `There is no session ${JSON.stringify(sessionId)}. Check the id.`)
}

export function sessionExists(sessionId: string): BelayError {
  return new BelayError('session-exists', `The session ${sessionId} exists already. Open it, or choose another id.`)
}

export async function requireRecord(store: SessionStore, sessionId: string): Promise<SessionRecord> {
  const record = await store.get(sessionId)
  if (!record) throw sessionNotFound(sessionId)
  return record
}
