// What any process can do to a running turn. Each is one write, which the turn's holder sees through its watch.

import {
  type Cause,
  checkOneOf,
  escalate,
  PERMISSION_MODES,
  type PermissionMode,
  type SessionInfo,
  type StopMode,
  strongerStop,
  type WaitingPrompt,
} from '../messages/index.ts'
import { withMode } from '../permissions/index.ts'
import { type SessionRecord, type SessionStore, withoutWaiting, withTurn, withUnsent } from '../record/index.ts'

export interface StopRequest {
  mode: StopMode
  cause: Cause
  /** The runs in this process that have this stop already. For them, it does not count as a second one. */
  alreadyStopped: readonly string[]
  /** The waiting prompts stay in the session, as unsent. */
  keepUnsent?: boolean
  /** With `false`, this never counts as a second stop. */
  escalate?: boolean
}

export interface StopReceipt {
  /** The prompts that were waiting. Without `keepUnsent`, they are the caller's now. */
  unsent: WaitingPrompt[]
  /** The run that is being stopped, if any. */
  runId: string | undefined
  isParked: boolean
  /** Compensations are to run, and no process has them. */
  isUndoing: boolean
  info: SessionInfo
}

export async function requestStop(store: SessionStore, sessionId: string, request: StopRequest): Promise<StopReceipt> {
  let unsent: WaitingPrompt[] = []
  const { turn, info, journal, lease } = await store.update(sessionId, (record) => {
    // The prompt of a turn that is just beginning still counts as waiting, but will be in the conversation.
    unsent = record.waiting.filter(({ id }) => id !== record.turn?.messageId)
    if (!record.turn && !mayBeUndoing(record) && unsent.length === 0) return undefined
    if (request.keepUnsent) return { record: withStop(withUnsent(record), request) }
    return {
      record: { ...withStop(record, request), waiting: record.waiting.filter((prompt) => !unsent.includes(prompt)) },
    }
  })
  return {
    unsent,
    runId: turn?.runId,
    isParked: turn?.parked === 'done',
    isUndoing: !lease && journal?.effects !== undefined,
    info,
  }
}

/** Stops one prompt, whether it runs or still waits. */
export async function stopPrompt(
  store: SessionStore,
  sessionId: string,
  messageId: string,
  request: StopRequest,
): Promise<void> {
  await store.update(sessionId, (record) => {
    if (record.turn?.messageId === messageId)
      return { record: withStop(record.turn.stop ? record : withUnsent(record), request) }
    return { record: { ...record, waiting: record.waiting.filter(({ id }) => id !== messageId) } }
  })
}

/** Gives `false` if the prompt no longer waits. The process that was to start it sees that it has gone, and ends its run. */
export async function removeWaiting(store: SessionStore, sessionId: string, messageId: string): Promise<boolean> {
  let waits = false
  await store.update(sessionId, (record) => {
    waits = record.turn?.messageId !== messageId && record.waiting.some(({ id }) => id === messageId)
    return waits ? { record: withoutWaiting(record, messageId) } : undefined
  })
  return waits
}

/** An undo that is still being planned has a lease but no journal, and one that waits for a worker has no lease. */
function mayBeUndoing({ lease, journal }: SessionRecord): boolean {
  return lease !== undefined || journal?.effects !== undefined
}

function withStop(record: SessionRecord, request: StopRequest): SessionRecord {
  const { mode, cause, alreadyStopped } = request
  const combine = request.escalate === false ? strongerStop : escalate
  if (!record.turn && mayBeUndoing(record)) {
    const { epoch, undoStop } = record
    const earlier = undoStop?.epoch === epoch ? undoStop.mode : undefined
    return { ...record, undoStop: { epoch, mode: combine(mode, earlier), cause } }
  }
  return withTurn(record, ({ runId, stop }) => ({
    stop: { mode: (alreadyStopped.includes(runId) ? strongerStop : combine)(mode, stop?.mode), cause },
  }))
}

export async function setMode(store: SessionStore, sessionId: string, mode: PermissionMode | undefined): Promise<void> {
  if (mode !== undefined) checkOneOf('The permission mode', mode, PERMISSION_MODES)
  await store.update(sessionId, (record) => ({
    record: { ...record, permissions: withMode(record.permissions, mode) },
  }))
}
