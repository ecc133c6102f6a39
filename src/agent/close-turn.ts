import { markUnfinished, markWaiting } from '../executor/index.ts'
import type { BelayError, EventBody } from '../messages/index.ts'
import { callsThatAsked, diffEventFields, turnAround, uncoveredOfTurn, waitingCalls } from '../messages/index.ts'
import type { Scope, Stop } from '../scope/index.ts'
import { warn, withinGrace } from '../scope/index.ts'
import type { PatchRecorder, TurnUndo } from '../undo/index.ts'
import type { WaitingCalls } from './approvals/waiting.ts'
import type { Totals } from './delegation/totals.ts'
import type { Ending } from './loop.ts'
import type { OpenedTurn } from './open-turn.ts'
import type { LeasedTurn } from './options.ts'
import { finishReasonOf, type RunResult } from './run.ts'
import type { Turn } from './turn.ts'

/** How long a forced run still waits for its last patch and its summary. */
const SNAPSHOT_PATIENCE_MS = 2_500

export interface CloseOptions {
  turn: Turn
  scope: Scope
  totals: Pick<Totals, 'usage'>
  /** Absent if the turn could not be opened. */
  opened: Pick<OpenedTurn, 'patches' | 'undo'> | undefined
  leased: Pick<LeasedTurn, 'task' | 'onPromptStored'> | undefined
  /** Absent if the run never reached its calls. */
  waiting: Pick<WaitingCalls, 'isShuttingDown' | 'endAll'> | undefined
  /** What has gone wrong outside the loop so far. It outranks a stop. */
  failure(): BelayError | undefined
}

type Outcome = Pick<RunResult, 'status' | 'cause' | 'error' | 'finishReason' | 'uncovered' | 'waiting'>

/** Ends all that a turn started. It stores the outcome before emitting `finish`, so that listeners read the final state. */
export async function closeTurn(ending: Ending, options: CloseOptions): Promise<Outcome> {
  const { turn, scope, opened, leased, failure } = options
  const { recorder } = turn
  let outcome = waitingOutcome(ending, options) ?? outcomeOf(ending, failure(), scope.stopped)
  const handsOver = outcome.cause?.source === 'shutdown' && recorder?.awaitsWorker
  if (outcome.cause?.source === 'parent') markUnfinished(scope.parent)
  if (outcome.status === 'waiting') markWaiting(scope.parent)
  else options.waiting?.endAll()
  await scope.unwind()
  if (opened?.patches)
    await settleChanges(options, opened.patches, leased?.task === 'compact' ? undefined : opened.undo)

  const own = opened?.patches || recorder ? turnAround(turn.messages, turn.messageId) : []
  const uncovered = uncoveredOfTurn(own)
  const facts = {
    ...(leased?.task !== 'compact' && finishReasonOf(turn.messages, turn.messageId)),
    ...(uncovered.length > 0 && { uncovered }),
  }
  outcome = { ...outcome, ...facts }

  recorder?.lease.beginEnding()
  if (handsOver) recorder.handOver()
  if (outcome.status === 'waiting') recorder?.park()
  let deliveries = recordEnd(options, outcome, ending)
  await recorder?.close().then(
    // This write stores the prompt too, in case the first one failed.
    (stored) => stored && leased?.onPromptStored(),
    (error: BelayError) => {
      // Nothing of this run is stored once it has lost the lease, so it cannot say what an undo will cover.
      outcome = { status: 'failed', error: failure() ?? error, ...(error.code !== 'lease-lost' && facts) }
      deliveries = recordEnd(options, outcome, ending)
    },
  )
  await scope.close()
  for (const deliver of deliveries) deliver()
  return outcome
}

/** Waits for the last patch, and summarises the turn. If a patch takes too long, recovery writes it later. */
async function settleChanges(
  { turn, scope }: CloseOptions,
  patches: PatchRecorder,
  undo: TurnUndo | undefined,
): Promise<void> {
  const { recorder, messageId } = turn
  let waiting = true
  const work = async (): Promise<void> => {
    await patches.settled()
    if (!waiting || !recorder || !undo) return
    turn.announce({ type: 'session.diff', messageId, files: [] })
    const summary = await undo.summarize(recorder.lease, turn.messages, messageId)
    if (waiting) turn.announce({ type: 'session.diff', messageId, ...diffEventFields(summary) })
  }
  await withinGrace(scope, work(), patches.isUnanswered ? 0 : SNAPSHOT_PATIENCE_MS).catch((error: unknown) =>
    warn('Summarising a turn', error),
  )
  waiting = false
  patches.close()
}

/** A turn goes on waiting for answers through a shutdown, but not through any other stop. */
function waitingOutcome(ending: Ending, { turn, scope, waiting, failure }: CloseOptions): Outcome | undefined {
  if (!waiting || failure() || ending.status === 'failed' || (scope.stopped && !waiting.isShuttingDown()))
    return undefined
  return callsThatAsked(turn.messages).length > 0
    ? { status: 'waiting', waiting: waitingCalls(turn.messages) }
    : undefined
}

function outcomeOf(ending: Ending, failure: BelayError | undefined, stop: Stop | undefined): Outcome {
  if (failure) return { status: 'failed', error: failure }
  if (stop) return { status: stop.mode === 'force' ? 'aborted' : 'stopped', cause: stop.cause }
  if (ending.status === 'handed-over') return { status: 'stopped', cause: { source: 'shutdown' } }
  if (ending.status === 'stop-when') return { status: 'stopped', cause: { source: 'stop-when' } }
  return ending.status === 'failed' ? ending : { status: ending.status }
}

/** Applies the turn's last events, and returns the functions that send them to its readers. */
function recordEnd(
  { turn, totals }: CloseOptions,
  { status, cause, error, finishReason, uncovered }: Outcome,
  ending: Ending,
): (() => void)[] {
  const { messageId } = turn
  const { usage } = totals
  const failure = error && { code: error.code, message: error.message }
  const bodies: EventBody[] = []
  if (failure) bodies.push({ type: 'error', reason: 'failed', ...failure })
  else if (status === 'aborted' || (ending.status === 'stopped' && ending.streamCut)) {
    bodies.push({ type: 'error', reason: 'aborted', code: 'aborted', message: cause?.reason ?? 'The run was stopped.' })
  }
  bodies.push({
    type: 'finish',
    messageId,
    status,
    usage,
    ...(cause && { cause }),
    ...(failure && { error: failure }),
    ...(finishReason && { finishReason }),
    ...(uncovered && { uncovered }),
  })
  return bodies.map((body) => turn.emitLater(body))
}
