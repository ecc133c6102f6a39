import { type Emit, foldEvent, type Message, type TurnOutcome, usageOfTurn } from '../messages/index.ts'
import { closeSteps } from './close-steps.ts'
import { isLive } from './holder.ts'
import type { Lease } from './lease.ts'
import { MessageReader } from './message-reader.ts'
import { hasLiveRunner } from './program.ts'
import { awaitsWorker, isWaiting, newTurn, withTurn, withUnsent } from './records.ts'
import type { SessionRecord, TurnRecord } from './session-record.ts'

const REASON = 'the process that ran it ended'
const MAX_CRASHES = 5

/** Closes a turn that a crash cut off, or prepares it for the next worker. */
export async function recoverTurn(lease: Lease): Promise<void> {
  const { turn } = lease.record
  if (!turn) return
  if (awaitsWorker(lease.record) && (await prepareForNextWorker(lease, turn))) return
  await endCutOffTurn(lease, outcomeOf(turn))
}

/** Whether the session's holder died without releasing it, or the runner of its program died. */
export function needsRecovery(record: SessionRecord): boolean {
  if (record.program && !record.lease) return !hasLiveRunner(record.program)
  return (record.lease ?? record.turn) !== undefined && !isLive(record.lease) && !awaitsWorker(record)
}

/** Closes the step that a worker's death cut off. Returns false if the turn has crashed too many workers. */
async function prepareForNextWorker(lease: Lease, turn: TurnRecord): Promise<boolean> {
  const { pooled, runId } = turn
  if (!pooled?.running) return true
  if (pooled.crashes >= MAX_CRASHES) return false
  await closeCutOffStep(lease, turn)
  lease.log({ type: 'session.status', status: { type: 'busy' } })
  const fresh = { ...newTurn(runId, turn.messageId), pooled: { task: pooled.task, crashes: pooled.crashes + 1 } }
  lease.edit((record) => withTurn(record, () => fresh))
  await lease.flush()
  return true
}

function outcomeOf({ stop }: TurnRecord): TurnOutcome {
  const cause = stop?.cause ?? { source: 'shutdown', reason: REASON }
  return { status: stop && stop.mode !== 'force' ? 'stopped' : 'aborted', cause }
}

/** Ends a turn that nobody runs, as a stop would have. It runs nothing again. */
export async function endCutOffTurn(lease: Lease, outcome: TurnOutcome): Promise<void> {
  const { turn } = lease.record
  if (!turn) return
  const { messageId } = turn
  const { messages, log } = await closeCutOffStep(lease, turn)
  const aborted = { reason: 'aborted', code: 'aborted', message: 'The run was cut off.' } as const
  log({ type: 'error', ...(outcome.error ? { reason: 'failed', ...outcome.error } : aborted) })
  log({ type: 'finish', messageId, ...outcome, usage: usageOfTurn(messages, messageId) })
  lease.log({ type: 'session.status', status: { type: 'idle' } })
  // After a stop, the prompts that still wait came later, and may run.
  lease.edit(({ turn: _, ...record }) => (turn.stop && !isWaiting(record, messageId) ? record : withUnsent(record)))
  await lease.flush()
}

async function closeCutOffStep(lease: Lease, turn: TurnRecord): Promise<{ messages: Message[]; log: Emit }> {
  const { runId, started, questions } = turn
  const messages = await new MessageReader(lease.store, lease.sessionId).lastTurns()
  const log: Emit = (body) => {
    const event = { ...body, runId }
    lease.log(event, foldEvent(messages, event))
  }
  // Followers may have seen text that was never stored.
  lease.resetLog()
  for (const { requestId, callId } of questions)
    log({ type: 'permission-replied', requestId, callId, reply: 'cancelled' })
  closeSteps(messages, { runId, reason: REASON, hasStarted: ({ id }) => started.includes(id) }).forEach(log)
  return { messages, log }
}
