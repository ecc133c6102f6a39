import { Batch, type ExecutorOptions, type FinishedCall } from '../executor/index.ts'
import { type BelayError, isOpen, newId, partsOf } from '../messages/index.ts'
import { type ModelRequest, prefixOf, type Reply, streamReply } from '../model/index.ts'
import { executorOf } from './pipeline.ts'
import type { Turn } from './turn.ts'

/** Why the loop ended. A stop outranks each of these. */
export type Ending =
  | { status: 'completed' | 'terminated' | 'max-steps' }
  | { status: 'stopped'; streamCut: boolean }
  | { status: 'failed'; error: BelayError }

/** Asks the model and runs its calls, until one of them or a stop ends the turn. */
export async function loop(turn: Turn): Promise<Ending> {
  const { scope, settings } = turn
  const request = requestOf(turn)
  const executor = executorOf(turn)

  for (let step = 1; !scope.stopped; step++) {
    if (step > settings.maxSteps) return { status: 'max-steps' }
    const { reply, calls } = await takeStep(turn, step, request, executor)
    if (reply.end === 'failed') return { status: 'failed', error: reply.error }
    if (reply.end !== 'finished') return { status: 'stopped', streamCut: reply.end === 'cut' }
    if (calls.length === 0) return { status: 'completed' }
    if (calls.every((call) => call.terminate)) return { status: 'terminated' }
  }
  return { status: 'stopped', streamCut: false }
}

async function takeStep(
  turn: Turn,
  step: number,
  request: ModelRequest,
  executor: ExecutorOptions,
): Promise<{ reply: Reply; calls: FinishedCall[] }> {
  const { scope, emit, messages } = turn
  const { maxRetries, retryDelayMs, stallTimeoutMs } = turn.settings
  const messageId = newId('msg')

  const start = { id: newId('prt'), type: 'step-start', prefix: prefixOf(request) } as const
  emit({ type: 'step-start', messageId, createdAt: Date.now(), step, part: start })
  const reply = await streamReply(request, {
    messages,
    messageId,
    scope,
    emit,
    maxRetries,
    retryDelayMs,
    stallTimeoutMs,
  })
  turn.addUsage(reply.usage)

  const calls = await answerCalls(turn, messageId, reply, executor)
  const finish = { id: newId('prt'), type: 'step-finish', reason: reply.reason, usage: reply.usage } as const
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
