import { interrupted, neverStarted, withNote, withoutUnreviewed } from '../../executor/index.ts'
import type { EventBody, Message, RunEvent, ToolPart } from '../../messages/index.ts'
import {
  callsIn,
  contentText,
  isOpen,
  isUnfinishedStep,
  NO_USAGE,
  newId,
  noteOnApproval,
  partsOf,
} from '../../messages/index.ts'

/** Why steps were left unfinished, and which of their calls had begun. */
export interface Cut {
  runId: string
  reason: string
  hasStarted(call: ToolPart): boolean
  /** The part ids of the calls that go on waiting. So do the calls around them, and the others of their steps that have not begun. */
  waiting?: ReadonlySet<string>
}

/** The events that give every unfinished step and call its end. */
export function closeSteps(messages: readonly Message[], cut: Cut): EventBody[] {
  return messages.flatMap((message): EventBody[] => {
    if (!isUnfinishedStep(message)) return []
    const messageId = message.id
    const last = message.parts.findLast(({ type }) => type !== 'source')
    const streaming = last?.type === 'text' || last?.type === 'reasoning' ? [last] : []
    const usage = { ...NO_USAGE, incomplete: true }
    const open = partsOf(message, 'tool').filter(isOpen)
    const waits = open.some((call) => holdsWaiting(call, cut))
    const part = { id: newId('prt'), type: 'step-finish', reason: waits ? 'tool-calls' : 'interrupted', usage } as const
    return [
      ...streaming.map((part): EventBody => ({ type: 'part', messageId, part: { ...part, interrupted: true } })),
      ...open.flatMap((call) => (waits && !hasBegun(call, cut) ? [] : closeCall(messageId, call, cut))),
      ...(partsOf(message, 'step-finish').length > 0
        ? []
        : [{ type: 'step-finish', messageId, step: 0, part } as const]),
    ]
  })
}

/** The events that end the unfinished steps of a call's sub-agents. */
export function closeSubAgents(messageId: string, call: ToolPart, cut: Cut): EventBody[] {
  const at = { messageId, partId: call.id, callId: call.callId, name: call.name }
  return closeSteps(call.transcript ?? [], cut).map((body) => {
    const progress: RunEvent = { ...body, runId: cut.runId }
    return { type: 'tool-update', ...at, progress, subAgent: true }
  })
}

/** A call that waits for a client's result may have been carried out there. */
export function mayHaveBegun({ status, resultRequest }: ToolPart): boolean {
  return status === 'running' || resultRequest !== undefined
}

function closeCall(messageId: string, call: ToolPart, cut: Cut): EventBody[] {
  const nested = closeSubAgents(messageId, call, cut)
  if (holdsWaiting(call, cut)) return nested
  const at = { messageId, partId: call.id, callId: call.callId, name: call.name }
  const { content, details } = withoutUnreviewed(call)
  const note = noteOnApproval(call.approval)
  const output = contentText(note ? withNote(content, note) : content)
  const outcome = hasBegun(call, cut) ? interrupted(cut.reason, output) : neverStarted(cut.reason)
  return [
    ...nested,
    { type: 'tool-end', ...at, ...outcome, ...(details !== undefined && { details }), terminate: false },
  ]
}

function hasBegun(call: ToolPart, cut: Cut): boolean {
  return cut.hasStarted(call) || mayHaveBegun(call)
}

function holdsWaiting(call: ToolPart, cut: Cut): boolean {
  if (!cut.waiting?.size || !isOpen(call)) return false
  return cut.waiting.has(call.id) || callsIn(call.transcript).some((inner) => holdsWaiting(inner, cut))
}
