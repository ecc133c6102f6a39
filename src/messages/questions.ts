// What a call can wait for: a person's approval, or a result that comes from the client.

import { type Content, isContent } from './content.ts'
import { BelayError, checkOneOf, messageOf } from './errors.ts'
import { callsIn, isOpen, type Message, partsOf, type ToolPart } from './message.ts'
import type { PermissionAnswer, PermissionReply } from './outcome.ts'

/** What a client gives as the result of a `clientTool`. */
export interface ClientResult {
  content: Content
  details?: unknown
  isError?: boolean
}

export type CallAnswer = PermissionAnswer | { result: ClientResult }

/** A call that waits for an answer. */
export interface PendingPermission {
  requestId: string
  callId: string
  name: string
  args: unknown
}

/** What a call that waits for approval would do to a file as it is now. */
export interface PendingChange {
  /** The file that really changes, relative to the worktree. */
  path: string
  status: 'added' | 'modified'
  /** A unified diff. It is absent if it is too large to send. */
  patch?: string
  /** The file may hold secrets, so `patch` has only the text that the agent sent. */
  private?: true
}

export interface WaitingCall extends PendingPermission {
  waitsFor: 'permission' | 'result'
}

/** For front ends that ask for approvals themselves, but cannot give a client tool's result. */
export const WAITS_FOR_CLIENT =
  'The turn waits for the result of a client tool. Give it through the API, or cancel the turn with belay stop.'

/** A waiting step that has come back from a front end, with the answers that were given there, by request id. */
export interface AnsweredStep extends Message {
  answers?: Record<string, CallAnswer>
}

const MAX_REASON = 10_000
const MAX_BY = 500

/** Checks an answer, and gives a JSON copy of it. */
export function checkAnswer(given: PermissionReply | PermissionAnswer, what = 'A reply'): PermissionAnswer {
  const { reply, reason, by, args, ...rest } =
    typeof given === 'object' && given ? given : ({ reply: given } as PermissionAnswer)
  checkOneOf(what, reply, ['allow', 'always', 'deny'])
  refuseUnknown(rest, 'reply, reason, by and args')
  for (const [name, text, most] of [
    ['reason', reason, MAX_REASON],
    ['by', by, MAX_BY],
  ] as const) {
    if (text !== undefined && !(typeof text === 'string' && text.length <= most))
      throw invalidAnswer(`${name} must be a string of at most ${most} characters.`)
  }
  if (args !== undefined && reply === 'deny') throw invalidAnswer('A call that is denied takes no args.')
  if (args !== undefined && (typeof args !== 'object' || !args || Array.isArray(args)))
    throw invalidAnswer('args must be an object with all of the arguments.')
  return jsonCopy({ reply, reason, by, args })
}

export function checkResult(given: ClientResult | string): ClientResult {
  const { content, details, isError, ...rest } =
    typeof given === 'string' ? ({ content: given } as ClientResult) : { ...given }
  refuseUnknown(rest, 'content, details and isError')
  if (!isContent(content))
    throw invalidAnswer('A result is a string, or has content: a string, or text and image parts.')
  return jsonCopy({ content, details, isError: isError === true || undefined })
}

export function invalidAnswer(problem: string): BelayError {
  return new BelayError('invalid-answer', `${problem} The call still waits for an answer.`)
}

/** Whether a step has ended with calls that are still to get their results. Only a turn that waits has one. */
export function isWaitingStep(message: Message | undefined): message is Message {
  return !!message && partsOf(message, 'step-finish').length > 0 && partsOf(message, 'tool').some(isOpen)
}

/** The calls at the end of a conversation that have asked for something and not begun, those of sub-agents included. */
export function callsThatAsked(messages: readonly Message[] = []): ToolPart[] {
  const last = messages.at(-1)
  return callsIn(isWaitingStep(last) ? [last] : []).flatMap((call) => {
    if (call.status === 'running') return callsThatAsked(call.transcript)
    return call.status === 'pending' && (call.approval || call.resultRequest) ? call : []
  })
}

/** Those of them that have no answer yet. */
export function waitingCalls(messages: readonly Message[]): WaitingCall[] {
  return callsThatAsked(messages).flatMap((call): WaitingCall[] => {
    const { callId, name, approval, resultRequest, askedArgs: args = call.args } = call
    if (resultRequest)
      return [{ requestId: resultRequest, callId, name, args: approval?.args ?? args, waitsFor: 'result' }]
    return approval && !approval.reply
      ? [{ requestId: approval.requestId, callId, name, args, waitsFor: 'permission' }]
      : []
  })
}

/** The calls that a person has refused, those of sub-agents included, with the arguments that were shown. */
export function refusedCalls(messages: readonly Message[] = []): Pick<PendingPermission, 'name' | 'args'>[] {
  return callsIn(messages).flatMap(({ name, args, askedArgs, approval, transcript }) =>
    approval?.reply === 'deny' ? { name, args: askedArgs ?? args } : refusedCalls(transcript),
  )
}

/** What the model must know of the answer that let a call run. */
export function noteOnApproval({ args, reason }: Partial<PermissionAnswer> = {}): string | undefined {
  const changed =
    args !== undefined && `The user changed the arguments, so the call was made with ${JSON.stringify(args)}.`
  const notes = [changed, reason && `The user said, on approving it: ${reason}`].filter(Boolean)
  return notes.length > 0 ? `[${notes.join(' ')}]` : undefined
}

function refuseUnknown(fields: object, known: string): void {
  const [name] = Object.keys(fields)
  if (name !== undefined) throw invalidAnswer(`An answer has no field ${JSON.stringify(name)}, only ${known}.`)
}

function jsonCopy<T>(answer: T): T {
  try {
    return JSON.parse(JSON.stringify(answer))
  } catch (error) {
    throw invalidAnswer(`An answer must be JSON: ${messageOf(error)}.`)
  }
}
