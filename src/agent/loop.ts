import type { FinishedCall } from '../executor/index.ts'
import { BelayError, isWaitingStep, newId, syntheticMessage } from '../messages/index.ts'
import type { Reply } from '../model/index.ts'
import { prefixOf } from '../model/index.ts'
import type { TurnRecorder } from '../record/index.ts'
import type { Scope } from '../scope/index.ts'
import type { PatchRecorder } from '../undo/index.ts'
import type { AskModel } from './ask-model.ts'
import { type AnswerOptions, answerCalls, resumeCalls } from './calls/answer.ts'
import type { Answer } from './calls/output.ts'
import { OUTPUT_REMINDER, OUTPUT_TOOL } from './calls/output.ts'
import type { Compactor } from './compaction/compactor.ts'
import { resume } from './resume.ts'
import type { PlannedStep, StepControl } from './steps/control.ts'
import type { Turn } from './turn.ts'

/** Why the loop ended. A stop outranks each of these. */
export type Ending =
  | { status: 'completed' | 'terminated' | 'max-steps' | 'waiting' }
  | { status: 'handed-over' }
  | { status: 'stop-when' }
  | { status: 'stopped'; streamCut: boolean }
  | { status: 'failed'; error: BelayError }

export interface LoopOptions extends AnswerOptions {
  scope: Scope
  turn: Pick<Turn, 'messages' | 'emit'>
  /** Gives each step its request, and says whether the agent wants no further step. */
  steps: StepControl
  maxSteps: number
  askModel: AskModel
  compactor: Pick<Compactor, 'compactIfDue' | 'compact'>
  /** Is called after each step that made calls. It may add a message for the model, and its error fails the run. */
  checkProgress(): BelayError | undefined
  /** For an agent with an `output` schema: where the output tool leaves the model's answer. */
  answer: Answer | undefined
  /** For a stored session: makes each step durable, and brings the prompts that steer the turn. */
  recorder: Pick<TurnRecorder, 'save' | 'takeSteering' | 'mayPark'> | undefined
  /** With undo: the last known tree of the worktree, which the first and last part of each step carry. */
  patches: Pick<PatchRecorder, 'lastKnown'> | undefined
  /** For a worker: whether to leave the rest of the turn to another. */
  shouldHandOver: (() => boolean) | undefined
}

const MAX_REMINDERS = 2

/** The reply of a step whose calls have waited. */
const FINISHED = { end: 'finished' } as const

/** Asks the model and runs its calls, until one of them or a stop ends the turn. */
export async function loop(options: LoopOptions): Promise<Ending> {
  const { scope, turn, maxSteps, steps, compactor, checkProgress, answer, shouldHandOver } = options
  let overflowed = false
  let reminders = 0

  if (await steps.stopsAfterEarlierRun()) return { status: 'stop-when' }
  // A turn that has waited for answers goes on in the middle of its last step.
  let waited = isWaitingStep(turn.messages.at(-1))
  if (!waited) await steer(options)
  for (let step = steps.earlierSteps + (waited ? 0 : 1); !scope.stopped; step++) {
    let plan: PlannedStep | undefined
    if (!waited) {
      if (shouldHandOver?.()) return { status: 'handed-over' }
      if (step > maxSteps) return { status: 'max-steps' }
      const compacting = compactor.compactIfDue()
      if (compacting && (await compacting).end === 'stopped') break
      plan = await steps.plan(step)
      if (scope.stopped) break
    }

    let { reply, calls } = plan
      ? await takeStep(options, step, plan)
      : { reply: FINISHED, calls: await resumeCalls(options) }
    waited = false
    while (isWaitingStep(turn.messages.at(-1))) {
      if (scope.stopped || !options.recorder || (await options.recorder.mayPark())) return { status: 'waiting' }
      calls = await resumeCalls(options)
    }
    if (reply.end === 'failed') {
      // Compact once when the provider finds the request too long. A second refusal in a row fails the turn.
      overflowed = !overflowed && reply.error.code === 'context-overflow'
      if (!overflowed || (await compactor.compact()).end !== 'done') return { status: 'failed', error: reply.error }
      // The window may have filled in mid-reply.
      resume(turn)
      continue
    }
    overflowed = false
    // A hook may have turned the answer down.
    if (calls.findLast(({ name }) => name === OUTPUT_TOOL)?.status === 'failed') delete answer?.output
    if (reply.end !== 'finished') return { status: 'stopped', streamCut: reply.end === 'cut' }
    const isLast = await steps.stopsAfter(step)
    if (calls.length > 0 && calls.every((call) => call.terminate)) return { status: 'terminated' }
    const isAnswered = calls.length === 0 && (!answer || 'output' in answer)
    // Steering prompts are left waiting, and become turns of their own.
    if (isLast) return { status: isAnswered ? 'completed' : 'stop-when' }
    const stuck = calls.length > 0 && !scope.stopped && checkProgress()
    if (stuck) return { status: 'failed', error: stuck }
    if ((await steer(options)) || calls.length > 0 || scope.stopped) continue
    if (isAnswered) return { status: 'completed' }
    if (++reminders > MAX_REMINDERS) return { status: 'failed', error: noOutput() }
    turn.emit({ type: 'message', message: syntheticMessage(OUTPUT_REMINDER) })
  }
  return { status: 'stopped', streamCut: false }
}

function noOutput(): BelayError {
  return new BelayError('no-output', `The model would not call ${OUTPUT_TOOL}. Try a model that is good with tools.`)
}

/** Adds the prompts that came for this turn meanwhile. Returns whether there were any. */
async function steer({ recorder, turn }: LoopOptions): Promise<boolean> {
  const messages = recorder ? await recorder.takeSteering() : []
  for (const message of messages) turn.emit({ type: 'message', message })
  return messages.length > 0
}

async function takeStep(
  options: LoopOptions,
  step: number,
  { request, ...limits }: PlannedStep,
): Promise<{ reply: Reply; calls: FinishedCall[] }> {
  const { scope, askModel, recorder, patches } = options
  const { messages, emit } = options.turn
  const messageId = newId('msg')

  const prefix = prefixOf(request, messages)
  const start = { id: newId('prt'), type: 'step-start', prefix, ...limits, ...patches?.lastKnown } as const
  emit({ type: 'step-start', messageId, createdAt: Date.now(), step, part: start })
  // Store the last step's results before the model acts on them. The first step has only the prompt, which is stored.
  if (recorder && step > 1) await recorder.save()
  const reply = await askModel(request, { messages, messageId, scope, emit })

  const calls = await answerCalls(options, messageId, reply)
  const { reason, usage } = reply
  const finish = { id: newId('prt'), type: 'step-finish', reason, usage, ...patches?.lastKnown } as const
  emit({ type: 'step-finish', messageId, step, part: finish })
  return { reply, calls }
}
