import { BelayError, NO_CHANGES, type SessionInfo } from '../messages/index.ts'
import { FRESH_PERMISSIONS } from '../permissions/index.ts'
import type { SessionRecord, TurnRecord } from './session-record.ts'
import type { SessionStore } from './store.ts'

export function newRecord(info: Pick<SessionInfo, 'id'> & Partial<SessionInfo>): SessionRecord {
  const now = Date.now()
  const { id, title = '', worktree, home, workspace, forkedFrom, metadata = {} } = info
  const { createdAt = now, updatedAt = now } = info
  checkId('A session id', id)
  return {
    info: {
      id,
      title,
      ...(worktree !== undefined && { worktree }),
      ...(home && { home }),
      ...(workspace && { workspace }),
      ...(forkedFrom && { forkedFrom }),
      metadata,
      createdAt,
      updatedAt,
      summary: NO_CHANGES,
    },
    revision: 0,
    epoch: 0,
    log: { after: 0, start: 0, last: 0 },
    waiting: [],
    permissions: FRESH_PERMISSIONS,
  }
}

export function checkId(what: string, id: string): void {
  if (typeof id === 'string' && /^[^\p{C}]{1,200}$/u.test(id)) return
  throw new BelayError(
    'invalid-input',
    `${what} is 1 to 200 printable characters, not ${JSON.stringify(id)?.slice(0, 220)}.`,
  )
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

export function newTurn(runId: string, messageId: string): TurnRecord {
  return { runId, messageId, status: 'busy', questions: [], started: [] }
}

/** Whether a pool's worker should go on with the turn. If so, no other process may close it. */
export function awaitsWorker({ turn }: SessionRecord): boolean {
  return turn?.pooled !== undefined && !turn.stop && (!turn.parked || hasNewAnswer(turn))
}

/** Whether the turn only waits for answers, and its last run has let go of it. */
export function isParked({ turn }: SessionRecord): boolean {
  return turn?.parked === 'done' && !turn.stop
}

export function hasNewAnswer({ questions }: TurnRecord): boolean {
  return questions.some(({ answer }) => answer && !answer.taken)
}

export function withTurn(record: SessionRecord, change: (turn: TurnRecord) => Partial<TurnRecord>): SessionRecord {
  return record.turn ? { ...record, turn: { ...record.turn, ...change(record.turn) } } : record
}

/** Marks every waiting prompt as unsent, so that none of them starts after a stop. */
export function withUnsent(record: SessionRecord): SessionRecord {
  return { ...record, waiting: record.waiting.map((prompt) => ({ ...prompt, state: 'unsent' })) }
}

export function withoutWaiting(record: SessionRecord, ...ids: string[]): SessionRecord {
  return { ...record, waiting: record.waiting.filter(({ id }) => !ids.includes(id)) }
}

export function isWaiting({ waiting }: SessionRecord, messageId: string): boolean {
  return waiting.some(({ id, state }) => id === messageId && state !== 'unsent')
}

export function hasWaiting({ waiting }: SessionRecord): boolean {
  return waiting.some(({ state }) => state !== 'unsent')
}
