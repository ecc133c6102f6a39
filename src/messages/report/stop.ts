// What a stop did. The terminal and the page both show this report, each in its own layout.

import type { CommandInfo } from '../commands.ts'
import type { Message, ToolPart } from '../message.ts'
import { callsIn, partsOf, textOf } from '../message.ts'
import type { CallStatus, Cause, TurnOutcome } from '../outcome.ts'
import { commandIdOf } from './display.ts'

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
  /** Present if the call left a command in the background. `running` is absent where that is not known. */
  background?: { id: string; running?: boolean }
}

/** Reports on a turn that was stopped or aborted, given its messages and the session's background commands. */
export function reportStop(
  messages: readonly Message[],
  { status, cause }: TurnOutcome,
  commands?: readonly CommandInfo[],
): StopReport {
  const steps = messages.filter((message) => message.role === 'assistant' && !partsOf(message, 'compaction')[0])
  return {
    forced: status === 'aborted',
    cause: causeText(cause),
    reply: replyOf(steps.at(-1)),
    earlierCalls: reportCalls(steps.slice(0, -1), 0, commands),
    lastCalls: reportCalls(steps.slice(-1), 0, commands),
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

/** Each call is followed by all the calls of the sub-agents that it ran. */
function reportCalls(
  steps: readonly Message[] | undefined,
  depth: number,
  commands: readonly CommandInfo[] | undefined,
): ReportedCall[] {
  return callsIn(steps).flatMap((call) => {
    const id = commandIdOf(call)
    const running = commands?.find((command) => command.id === id)?.running
    const background = id !== undefined && { id, ...(running !== undefined && { running }) }
    return [
      { call, status: finalStatus(call), depth, ...(background && { background }) },
      ...reportCalls(call.transcript, depth + 1, commands),
    ]
  })
}

/** "Stopped", "Force stopped by a timeout" and so on. */
export function stopTitle({ forced, cause }: StopReport): string {
  return (forced ? 'Force stopped' : 'Stopped') + cause
}

/** What became of a call. One that started a background command is not finished while that may be running. */
export type CallFate = CallStatus | 'still-running' | 'in-background'

export function fateOfCall({ status, background }: ReportedCall): CallFate {
  if (!background || background.running === false) return status
  return background.running ? 'still-running' : 'in-background'
}

/** What is said of one call, and of several, in the order in which it is said. */
const FATE_SENTENCES: Record<CallFate, [one: string, several: string]> = {
  succeeded: ['call finished', 'calls finished'],
  failed: ['call failed', 'calls failed'],
  denied: ['call was denied', 'calls were denied'],
  aborted: ['call may have partly run', 'calls may have partly run'],
  abandoned: ['call ignored the stop and may still be running', 'calls ignored the stop and may still be running'],
  skipped: ['call never started', 'calls never started'],
  'still-running': ['background command is still running', 'background commands are still running'],
  'in-background': ['background command was started', 'background commands were started'],
}

/** Counts calls by their fate, as in "3 calls finished." and "1 call was denied." Each call is counted once. */
export function countCalls(calls: readonly ReportedCall[]): string[] {
  const fates = calls.map(fateOfCall)
  return Object.entries(FATE_SENTENCES).flatMap(([fate, [one, several]]) => {
    const { length } = fates.filter((other) => other === fate)
    return length === 0 ? [] : `${length} ${length === 1 ? one : several}.`
  })
}

const REPLY_SENTENCES: Record<StopReport['reply'], string[]> = {
  'never-requested': ['The model had not yet replied.'],
  'cut-before-anything': ['The model had not yet replied.'],
  'cut-before-text': ['The reply was cut short.'],
  cut: ['The reply was cut short.'],
  finished: [],
}

/** The whole report in sentences, to follow its title. */
export function stopSentences({ reply, earlierCalls, lastCalls }: StopReport): string[] {
  return [...REPLY_SENTENCES[reply], ...countCalls([...earlierCalls, ...lastCalls])]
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
