// Gives the calls of a step their results, straight after its reply or once their answers have come.
import { Batch, type ExecutorOptions, type FinishedCall } from '../../executor/index.ts'
import { isOpen, type Message, partsOf, type ToolPart } from '../../messages/index.ts'
import type { Reply } from '../../model/index.ts'
import type { Totals } from '../delegation/totals.ts'
import type { Turn } from '../turn.ts'

export interface AnswerOptions {
  turn: Pick<Turn, 'messages'>
  executor: ExecutorOptions
  totals: Pick<Totals, 'addAbandoned'>
}

/** Runs the calls that a reply has made, or skips them if it broke off. */
export async function answerCalls(options: AnswerOptions, messageId: string, reply: Reply): Promise<FinishedCall[]> {
  const step = options.turn.messages.findLast(({ id }) => id === messageId)
  const parts = ownCalls(step).filter(isOpen)
  if (!step || parts.length === 0) return []
  const batch = batchOf(step, options.executor)
  const calls = await (reply.end === 'failed' ? batch.skip(parts, 'the reply broke off') : batch.run(parts))
  countAbandoned(calls, options)
  return calls
}

/** Goes on with the calls of the last step that have waited. Gives all of its calls that have ended. */
export async function resumeCalls(options: AnswerOptions): Promise<FinishedCall[]> {
  const { turn, executor } = options
  const step = turn.messages.at(-1)
  if (step) countAbandoned(await batchOf(step, executor).resume(ownCalls(step).filter(isOpen)), options)
  return ownCalls(turn.messages.at(-1)).flatMap(({ callId, name, status, terminate = false }) =>
    status === 'pending' || status === 'running' ? [] : { callId, name, status, terminate },
  )
}

/** The step itself says which tools were active, so the same ones hold in whichever process its calls run. */
function batchOf(step: Message, executor: ExecutorOptions): Batch {
  const active = partsOf(step, 'step-start')[0]?.activeTools
  if (!active) return new Batch(step.id, executor)
  return new Batch(step.id, {
    ...executor,
    tools: new Map([...executor.tools].filter(([name]) => active.includes(name))),
  })
}

function ownCalls(step: Message | undefined): ToolPart[] {
  return step ? partsOf(step, 'tool').filter((call) => !call.providerResult) : []
}

function countAbandoned(calls: readonly FinishedCall[], { totals }: AnswerOptions): void {
  for (const { callId, name, status } of calls)
    if (status === 'abandoned') totals.addAbandoned({ callId, name, status })
}
