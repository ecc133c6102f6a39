import { interrupted, neverStarted, withoutUnreviewed } from '../executor/index.ts'
import type { EventBody, Message, RunEvent, ToolPart } from '../messages/index.ts'
import { contentText, isOpen, isUnfinishedStep, NO_USAGE, newId, partsOf } from '../messages/index.ts'

/** Why steps were left unfinished, and which of their calls had begun. */
export interface Cut {
  runId: string
  reason: string
  hasStarted(call: ToolPart): boolean
}

/** The events that give every unfinished step and call its end. */
export function closeSteps(messages: readonly Message[], cut: Cut): EventBody[] {
  return messages.flatMap((message): EventBody[] => {
    if (!isUnfinishedStep(message)) return []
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
  const { content, details } = withoutUnreviewed(call)
  const outcome = cut.hasStarted(call) ? interrupted(cut.reason, contentText(content)) : neverStarted(cut.reason)
  return [
    ...nested.map((progress): EventBody => ({ type: 'tool-update', ...at, progress, subAgent: true })),
    { type: 'tool-end', ...at, ...outcome, ...(details !== undefined && { details }), terminate: false },
  ]
}
