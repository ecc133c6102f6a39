import { interrupted, neverStarted } from '../executor/index.ts'
import {
  addUsage,
  contentText,
  type Emit,
  type EventBody,
  foldEvent,
  isEmpty,
  isOpen,
  type Message,
  NO_USAGE,
  newId,
  type PatchPart,
  partsOf,
  type RunEvent,
  snapshotFailed,
  type ToolPart,
  type TurnOutcome,
  type Usage,
} from '../messages/index.ts'
import type { Lease, TurnRecord } from '../record/index.ts'
import { awaitsWorker, isWaiting, newTurn, withTurn, withUnsent } from '../record/index.ts'
import { warn } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { carryOutJournal } from './journal.ts'

const REASON = 'the process that ran it ended'
const MAX_CRASHES = 5

/** Puts right whatever an earlier holder of the session left half done. */
export async function recover(lease: Lease, tracker: SnapshotTracker | undefined): Promise<void> {
  if (tracker) {
    await carryOutJournal(lease, tracker).catch((error: unknown) => warn('Finishing a revert', error))
    await takeUncertainPatches(lease, tracker)
  }
  const { turn } = lease.record
  if (turn && !(awaitsWorker(lease.record) && (await readyToGoOn(lease, turn))))
    await endCutOffTurn(lease, outcomeOf(turn))
}

/** Days may have passed, so what differs now need not be the call's doing. */
async function takeUncertainPatches(lease: Lease, tracker: SnapshotTracker): Promise<void> {
  const left = Object.values(lease.record.baselines ?? {})
  const first = left[0]
  if (!first) return
  const changes = await tracker.changesSince(left.map(({ baseline }) => baseline)).catch(snapshotFailed)
  const calls = [...new Set(left.flatMap(({ calls }) => calls))]
  const part: PatchPart = { id: newId('prt'), type: 'patch', calls, ...changes, uncertain: true }
  const event: RunEvent = { type: 'part', runId: lease.record.turn?.runId ?? '', messageId: first.messageId, part }
  if (!isEmpty(changes)) lease.log(event, foldEvent(await lease.store.messages(lease.sessionId), event))
  lease.edit(({ baselines: _, ...record }) => record)
  await lease.flush()
}

/** Closes the step that a worker's death cut off. False for a turn that has killed too many. */
async function readyToGoOn(lease: Lease, turn: TurnRecord): Promise<boolean> {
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
  // A stop has dealt with the prompts that came before it.
  lease.edit(({ turn: _, ...record }) => (turn.stop && !isWaiting(record, messageId) ? record : withUnsent(record)))
  await lease.flush()
}

async function closeCutOffStep(lease: Lease, turn: TurnRecord): Promise<{ messages: Message[]; log: Emit }> {
  const { runId, started, questions } = turn
  const messages = await lease.store.messages(lease.sessionId)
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

/** What the steps from a prompt on have used. */
export function usageOfTurn(messages: readonly Message[], messageId: string): Usage {
  const index = messages.findLastIndex(({ id }) => id === messageId)
  const steps = index < 0 ? [] : messages.slice(index).flatMap((message) => partsOf(message, 'step-finish'))
  return steps.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE)
}

export interface Cut {
  runId: string
  reason: string
  hasStarted(call: ToolPart): boolean
}

/** The events that give every unfinished step and call its end. */
export function closeSteps(messages: readonly Message[], cut: Cut): EventBody[] {
  return messages.flatMap((message): EventBody[] => {
    if (message.parts[0]?.type !== 'step-start' || partsOf(message, 'step-finish').length > 0) return []
    const messageId = message.id
    const last = message.parts.at(-1)
    const streaming = last?.type === 'text' || last?.type === 'reasoning' ? [last] : []
    const usage = { ...NO_USAGE, incomplete: true }
    return [
      ...streaming.map((part): EventBody => ({ type: 'part', messageId, part: { ...part, interrupted: true } })),
      ...partsOf(message, 'tool').flatMap((call) => (isOpen(call) ? closeCall(messageId, call, cut) : [])),
      {
        type: 'step-finish',
        messageId,
        step: 0,
        part: { id: newId('prt'), type: 'step-finish', reason: 'interrupted', usage },
      },
    ]
  })
}

function closeCall(messageId: string, call: ToolPart, cut: Cut): EventBody[] {
  const at = { messageId, partId: call.id, callId: call.callId, name: call.name }
  const nested = closeSteps(call.transcript ?? [], cut).map((body): RunEvent => ({ ...body, runId: cut.runId }))
  const outcome = cut.hasStarted(call) ? interrupted(cut.reason, contentText(call.content)) : neverStarted(cut.reason)
  return [
    ...nested.map((progress): EventBody => ({ type: 'tool-update', ...at, progress, subAgent: true })),
    { type: 'tool-end', ...at, status: outcome.status, content: outcome.content, terminate: false },
  ]
}
