import { markUndone } from '../executor/index.ts'
import type { BelayError, EventBody, RunEvent } from '../messages/index.ts'
import { withinGrace } from '../scope/index.ts'
import { warn } from './guarded.ts'
import { storeUnder } from './leased-store.ts'
import type { PatchRecorder } from './patches.ts'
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
  if (outcome.cause?.source === 'parent') markUndone(scope.parent)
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
    const { summaryService } = ports.sessionRevert
    const input = { sessionId: recorder.lease.sessionId, messageId, store: storeUnder(recorder.lease) }
    turn.announce({ type: 'session.diff', messageId, files: [] })
    await summaryService.summarize({ ...input, snapshot: patches.tracker })
    const files = await summaryService.diff(input)
    if (waiting) turn.announce({ type: 'session.diff', messageId, files })
  }
  await withinGrace(scope, work(), SNAPSHOT_PATIENCE_MS).catch((error: unknown) => warn('Summarising a turn', error))
  waiting = false
  patches.close()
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
