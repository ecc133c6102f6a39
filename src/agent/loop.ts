import { Batch, type ExecutorOptions, type FinishedCall } from '../executor/index.ts'
import { BelayError, isOpen, newId, partsOf } from '../messages/index.ts'
import { type ModelRequest, prefixOf, type Reply } from '../model/index.ts'
import { compact, nearLimit } from './compaction.ts'
import { syntheticMessage } from './input.ts'
import { OUTPUT_REMINDER, OUTPUT_TOOL } from './output.ts'
import { executorOf } from './pipeline.ts'
import type { Ending, Turn } from './turn.ts'

const MAX_REMINDERS = 2

/** Asks the model and runs its calls, until one of them or a stop ends the turn. */
export async function loop(turn: Turn): Promise<Ending> {
  const { scope, settings } = turn
  const request = requestOf(turn)
  const executor = executorOf(turn)
  let overflowed = false
  let reminders = 0

  await steer(turn)
  for (let step = 1; !scope.stopped; step++) {
    if (turn.host?.isLeaving?.()) return { status: 'handed-over' }
    if (step > settings.maxSteps) return { status: 'max-steps' }
    if (nearLimit(turn) && (await compact(turn)).end === 'stopped') break

    const { reply, calls } = await takeStep(turn, step, request, executor)
    if (reply.end === 'failed') {
      // The provider's refusal is worth one compaction, not one after another.
      overflowed = !overflowed && reply.error.code === 'context-overflow'
      if (overflowed && (await compact(turn)).end === 'done') continue
      return { status: 'failed', error: reply.error }
    }
    overflowed = false
    // A hook may have turned the answer down.
    if (calls.findLast(({ name }) => name === OUTPUT_TOOL)?.status === 'failed') delete turn.answer.output
    if (reply.end !== 'finished') return { status: 'stopped', streamCut: reply.end === 'cut' }
    if (calls.length > 0 && calls.every((call) => call.terminate)) return { status: 'terminated' }
    if ((await steer(turn)) || calls.length > 0 || scope.stopped) continue
    if (!settings.output || 'output' in turn.answer) return { status: 'completed' }
    if (++reminders > MAX_REMINDERS) return { status: 'failed', error: noOutput() }
    turn.emit({ type: 'message', message: syntheticMessage(OUTPUT_REMINDER) })
  }
  return { status: 'stopped', streamCut: false }
}

function noOutput(): BelayError {
  return new BelayError('no-output', `The model would not call ${OUTPUT_TOOL}. Try a model that is good with tools.`)
}

/** Adds the prompts that came for this turn meanwhile, and tells whether there were any. */
async function steer({ recorder, emit }: Turn): Promise<boolean> {
  const messages = recorder ? await recorder.takeSteering() : []
  for (const message of messages) emit({ type: 'message', message })
  return messages.length > 0
}

async function takeStep(
  turn: Turn,
  step: number,
  request: ModelRequest,
  executor: ExecutorOptions,
): Promise<{ reply: Reply; calls: FinishedCall[] }> {
  const { scope, emit, messages } = turn
  const messageId = newId('msg')

  const start = {
    id: newId('prt'),
    type: 'step-start',
    prefix: prefixOf(request, messages),
    ...turn.patches?.lastKnown,
  } as const
  emit({ type: 'step-start', messageId, createdAt: Date.now(), step, part: start })
  // The last step's results are durable before the model acts on them. The first step has only the prompt.
  if (turn.recorder && step > 1) await turn.recorder.save()
  const reply = await turn.ask(request, { messages, messageId, scope, emit })

  const calls = await answerCalls(turn, messageId, reply, executor)
  const finish = {
    id: newId('prt'),
    type: 'step-finish',
    reason: reply.reason,
    usage: reply.usage,
    ...turn.patches?.lastKnown,
  } as const
  emit({ type: 'step-finish', messageId, step, part: finish })
  return { reply, calls }
}

async function answerCalls(
  turn: Turn,
  messageId: string,
  reply: Reply,
  executor: ExecutorOptions,
): Promise<FinishedCall[]> {
  const message = turn.messages.findLast(({ id }) => id === messageId)
  const parts = message ? partsOf(message, 'tool').filter(isOpen) : []
  if (parts.length === 0) return []
  const batch = new Batch(messageId, executor)
  const calls = await (reply.end === 'failed' ? batch.skip(parts, 'the reply broke off') : batch.run(parts))
  for (const { callId, name, status } of calls) if (status === 'abandoned') turn.addAbandoned({ callId, name, status })
  return calls
}

function requestOf({ settings, context }: Turn): ModelRequest {
  const { model, system, toolSpecs: tools, modelOptions: options } = settings
  return { model, tools, options, system: typeof system === 'function' ? system(context) : system }
}
