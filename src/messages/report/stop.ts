// What a stop did. The terminal and the page both show this report, each in its own layout.

import type { Message, ToolPart } from '../message.ts'
import { callsIn, partsOf, textOf } from '../message.ts'
import type { CallStatus, Cause, TurnOutcome } from '../outcome.ts'

export interface StopReport {
  forced: boolean
  /** The words that follow "Stopped", with a space before them. Empty for a stop that a person asked for. */
  cause: string
  /** How far the model's last reply had come. */
  reply: 'never-requested' | 'cut-before-anything' | 'cut-before-text' | 'cut' | 'finished'
  /** The calls of the steps before the last one. */
  earlierCalls: ReportedCall[]
  /** The calls of the step that the stop ended. */
  lastCalls: ReportedCall[]
}

export interface ReportedCall {
  call: ToolPart
  status: CallStatus
  /** How many sub-agents deep the call was made. */
  depth: number
}

/** Reports on a turn that was stopped or aborted, given its messages. */
export function reportStop(messages: readonly Message[], { status, cause }: TurnOutcome): StopReport {
  const steps = messages.filter((message) => message.role === 'assistant' && !partsOf(message, 'compaction')[0])
  return {
    forced: status === 'aborted',
    cause: causeText(cause),
    reply: replyOf(steps.at(-1)),
    earlierCalls: reportCalls(steps.slice(0, -1), 0),
    lastCalls: reportCalls(steps.slice(-1), 0),
  }
}

function replyOf(step: Message | undefined): StopReport['reply'] {
  if (!step) return 'never-requested'
  if (!replyWasCut(step)) return 'finished'
  if (isBlank(step)) return 'cut-before-anything'
  return textOf(step).trim() ? 'cut' : 'cut-before-text'
}

/** Whether a step has no text, reasoning, call or file. */
export function isBlank({ parts }: Message): boolean {
  return parts.every((part) => ('text' in part ? !part.text.trim() : part.type.startsWith('step-')))
}

/** A sub-agent that did not succeed is followed by the calls of its last step, since one may still be running. */
function reportCalls(steps: readonly Message[] | undefined, depth: number): ReportedCall[] {
  return callsIn(steps).flatMap((call) => [
    { call, status: finalStatus(call), depth },
    ...(call.status === 'succeeded' ? [] : reportCalls(call.transcript?.slice(-1), depth + 1)),
  ])
}

const SOURCES: Record<Cause['source'], string> = {
  user: '',
  'abort-signal': ' by an abort signal',
  parent: ' by its parent',
  timeout: ' by a timeout',
  'permission-breaker': ' after too many denials',
  shutdown: ' by a shutdown',
  'stop-when': " by the agent's stop condition",
}

/** The words that follow "Stopped", each with a space before it. */
export function causeText({ source, reason }: Cause = { source: 'user' }): string {
  // The breaker's reason would only say the same again.
  return reason && source !== 'permission-breaker' ? `${SOURCES[source]} (${reason})` : SOURCES[source]
}

/** Whether the reply itself broke off. A crash also interrupts a step whose reply is whole and whose calls are open. */
export function replyWasCut(step: Message): boolean {
  if (partsOf(step, 'step-finish').some(({ reason }) => reason !== 'interrupted')) return false
  const brokeOff = step.parts.some((part) => 'interrupted' in part && part.interrupted)
  return brokeOff || partsOf(step, 'tool').every((call) => call.providerResult)
}

/** The status of a call whose run has ended. A sub-agent's call stays open if the call around it was abandoned. */
export function finalStatus({ status }: ToolPart): CallStatus {
  return status === 'pending' ? 'skipped' : status === 'running' ? 'abandoned' : status
}
