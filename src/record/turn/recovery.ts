import { type Emit, foldEvent, type Message, type TurnOutcome, usageOfTurn } from '../../messages/index.ts'
import { isLive } from '../holder.ts'
import type { Lease } from '../lease.ts'
import { MessageReader } from '../message-reader.ts'
import { hasLiveRunner } from '../program.ts'
import { awaitsWorker, isParked, isWaiting, newTurn, withTurn, withUnsent } from '../records.ts'
import type { SessionRecord, TurnRecord } from '../session-record.ts'
import { closeSteps } from './close-steps.ts'
import { park, withQuestions } from './questions.ts'

const REASON = 'the process that ran it ended'
const MAX_CRASHES = 5

/** Closes a turn that a crash cut off, or that was stopped while it was parked. Or it lets the turn wait, or go to a worker. */
export async function recoverTurn(lease: Lease): Promise<void> {
  const { turn } = lease.record
  if (!turn || isParked(lease.record)) return
  if (!turn.stop && turn.questions.some(({ durable }) => durable)) return goOnWaiting(lease, turn)
  if (awaitsWorker(lease.record) && (await prepareForNextWorker(lease, turn))) return
  await endCutOffTurn(lease, outcomeOf(turn))
}

/** Whether the session's holder died without releasing it, or the runner of its program died. */
export function needsRecovery(record: SessionRecord): boolean {
  if (record.program && !record.lease) return !hasLiveRunner(record.program)
  if (isParked(record) && !record.lease) return false
  return (record.lease ?? record.turn) !== undefined && !isLive(record.lease) && !awaitsWorker(record)
}

/** Ends the calls that were running, and parks the turn for those that had asked for an answer. */
async function goOnWaiting(lease: Lease, turn: TurnRecord): Promise<void> {
  const waiting = new Set(turn.questions.flatMap(({ durable }) => durable?.partId ?? []))
  await closeCutOffStep(lease, { ...turn, questions: turn.questions.filter(({ durable }) => !durable) }, waiting)
  lease.edit((record) => withQuestions(record, (question) => (question.durable ? question : [])))
  park(lease)
  await lease.flush()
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

async function closeCutOffStep(
  lease: Lease,
  turn: TurnRecord,
  waiting?: Set<string>,
): Promise<{ messages: Message[]; log: Emit }> {
  const { runId, started, questions, parked, stop } = turn
  const messages = await new MessageReader(lease.store, lease.sessionId).lastTurns()
  const log: Emit = (body) => {
    const event = { ...body, runId }
    lease.log(event, foldEvent(messages, event))
  }
  // Followers may have seen text that was never stored.
  if (parked !== 'done') lease.resetLog()
  for (const { requestId, callId, durable, answer } of questions) {
    if (durable?.waitsFor !== 'result' && !answer?.taken)
      log({ type: 'permission-replied', requestId, callId, reply: 'cancelled' })
  }
  const reason = parked && stop ? (stop.cause.reason ?? 'the run was stopped') : REASON
  closeSteps(messages, { runId, reason, waiting, hasStarted: ({ id }) => started.includes(id) }).forEach(log)
  return { messages, log }
}
