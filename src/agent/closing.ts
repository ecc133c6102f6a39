import { markUndone } from '../executor/index.ts'
import type { BelayError, EventBody, RunEvent } from '../messages/index.ts'
import type { RunResult } from './run.ts'
import type { Ending, Turn } from './turn.ts'

type Outcome = Pick<RunResult, 'status' | 'cause' | 'error'>

/** Ends all that a turn started, stores its end, and only then tells of it: whoever hears `finish` finds it so. */
export async function closeTurn(turn: Turn, ending: Ending): Promise<Outcome> {
  const { scope, recorder } = turn
  let outcome = outcomeOf(turn, ending)
  if (outcome.cause?.source === 'parent') markUndone(scope.parent)
  await scope.unwind()

  recorder?.lease.beginEnding()
  let events = recordEnd(turn, outcome, ending)
  await recorder?.close().catch((error: BelayError) => {
    outcome = { status: 'failed', error: turn.failure ?? error }
    events = recordEnd(turn, outcome, ending)
  })
  await scope.close()
  for (const event of events) turn.deliver(event)
  return outcome
}

function outcomeOf({ failure, scope: { stopped } }: Turn, ending: Ending): Outcome {
  if (failure) return { status: 'failed', error: failure }
  if (stopped) return { status: stopped.mode === 'force' ? 'aborted' : 'stopped', cause: stopped.cause }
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
