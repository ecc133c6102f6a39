import { markUnfinished } from '../executor/index.ts'
import {
  appliedPatches,
  type BelayError,
  type EventBody,
  type FileDiff,
  NO_CHANGES,
  type RunEvent,
  turnAround,
} from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import { storeUnder } from '../record/index.ts'
import { warn, withinGrace } from '../scope/index.ts'
import type { PatchRecorder } from './patches.ts'
import type { SummaryService } from './ports.ts'
import type { RunResult } from './run.ts'
import type { Ending, Turn } from './turn.ts'

/** How long a forced run still waits for its last patch and its summary. */
const SNAPSHOT_PATIENCE_MS = 2_500

type Outcome = Pick<RunResult, 'status' | 'cause' | 'error'>

/** Ends all that a turn started, stores its end, and only then tells of it: whoever hears `finish` finds it so. */
export async function closeTurn(turn: Turn, ending: Ending): Promise<Outcome> {
  const { scope, recorder } = turn
  let outcome = outcomeOf(turn, ending)
  const handsOver = outcome.cause?.source === 'shutdown' && recorder?.awaitsWorker
  if (outcome.cause?.source === 'parent') markUnfinished(scope.parent)
  await scope.unwind()
  if (turn.patches) await settleChanges(turn, turn.patches)

  recorder?.lease.beginEnding()
  if (handsOver) recorder.handOver()
  let events = recordEnd(turn, outcome, ending)
  // Even if its first write failed, the prompt is stored by this one.
  await recorder?.close().then(
    (stored) => stored && turn.host?.onAccepted(),
    (error: BelayError) => {
      outcome = { status: 'failed', error: turn.failure ?? error }
      events = recordEnd(turn, outcome, ending)
    },
  )
  await scope.close()
  for (const event of events) turn.deliver(event)
  return outcome
}

/** Waits for the last patch, and has the turn summarised. A patch that is given up on becomes an uncertain one later. */
async function settleChanges(turn: Turn, patches: PatchRecorder): Promise<void> {
  const { recorder, ports, messageId, scope } = turn
  let waiting = true
  const work = async (): Promise<void> => {
    await patches.settled()
    if (!waiting || !recorder || !ports.sessionRevert || turn.host?.compact) return
    turn.announce({ type: 'session.diff', messageId, files: [] })
    const files = await summarise(turn, recorder.lease, ports.sessionRevert.summaryService, patches)
    if (waiting) turn.announce({ type: 'session.diff', messageId, files })
  }
  await withinGrace(scope, work(), SNAPSHOT_PATIENCE_MS).catch((error: unknown) => warn('Summarising a turn', error))
  waiting = false
  patches.close()
}

async function summarise(
  { host, messages, messageId }: Turn,
  lease: Lease,
  service: SummaryService,
  { tracker }: PatchRecorder,
): Promise<FileDiff[]> {
  // A host's service is the built-in one, which would take two writes and two reads of the history to find nothing.
  if (host && appliedPatches(turnAround(messages, messageId)).length === 0) {
    lease.edit((record) => ({ ...record, info: { ...record.info, summary: NO_CHANGES } }))
    return []
  }
  const input = { sessionId: lease.sessionId, messageId, store: storeUnder(lease) }
  await service.summarize({ ...input, snapshot: tracker })
  return service.diff(input)
}

function outcomeOf({ failure, scope: { stopped } }: Turn, ending: Ending): Outcome {
  if (failure) return { status: 'failed', error: failure }
  if (stopped) return { status: stopped.mode === 'force' ? 'aborted' : 'stopped', cause: stopped.cause }
  if (ending.status === 'handed-over') return { status: 'stopped', cause: { source: 'shutdown' } }
  return ending.status === 'failed' ? ending : { status: ending.status }
}

function recordEnd(turn: Turn, { status, cause, error }: Outcome, ending: Ending): RunEvent[] {
  const { messageId, usage } = turn
  const failure = error && { code: error.code, message: error.message }
  const bodies: EventBody[] = []
  if (failure) bodies.push({ type: 'error', reason: 'failed', ...failure })
  else if (status === 'aborted' || (ending.status === 'stopped' && ending.streamCut)) {
    bodies.push({ type: 'error', reason: 'aborted', code: 'aborted', message: cause?.reason ?? 'The run was stopped.' })
  }
  bodies.push({ type: 'finish', messageId, status, usage, ...(cause && { cause }), ...(failure && { error: failure }) })
  return bodies.map((body) => turn.record(body))
}
