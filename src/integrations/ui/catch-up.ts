// A browser that posts answers may be behind its session: it lost a reply, or someone else answered first.
import {
  BelayError,
  type CallAnswer,
  type EventBody,
  isWaitingStep,
  type Message,
  newId,
  partsOf,
  type RunEvent,
  type ToolPart,
  textOf,
} from '../../messages/index.ts'
import { answersIn, type UIPart } from './answers.ts'
import { uiMessage } from './history.ts'
import { isDiscarded } from './marks.ts'
import { parse } from './parse.ts'
import { HELD } from './shown-calls.ts'

export interface Continuation {
  /** The events that bring the browser's message up to the stored turn. */
  missed: RunEvent[]
  /** The steps that those concern. */
  earlier: Message[]
  /** The browser's answers to what the turn still asks. */
  answers: Record<string, CallAnswer>
}

/** Compares an assistant message that `useChat` has posted with the session's last turn. */
export function continuationOf(given: unknown, turn: readonly Message[], where: string): Continuation {
  const { id: runId = '', parts } = parse(uiMessage, given, where)
  const steps = turn.filter((message) => message.parts[0]?.type === 'step-start')
  const stepOf = (part: UIPart | undefined): number =>
    steps.findIndex((step) => partsOf(step, 'tool').some(({ callId }) => callId === part?.toolCallId))
  const anchor = parts.findLastIndex((part) => stepOf(part) >= 0)
  if (anchor < 0) {
    const message = `${where}: the last message must be the user's, or have calls of the session's last turn.`
    throw new BelayError('invalid-input', message)
  }
  const first = stepOf(parts[anchor])
  const begun = first + parts.slice(anchor).filter(({ type }) => type === 'step-start').length
  const shownText = parts
    .slice(parts.findLastIndex(({ type }) => type === 'step-start'))
    .flatMap((part) => (part.type === 'text' && !isDiscarded(part) ? String(part.text) : []))
    .join('')

  const comparer = new Comparer(runId, parts)
  const earlier = steps.slice(first)
  const missed = earlier.flatMap((step, index) => {
    if (first + index > begun) return comparer.wholeStep(step)
    return [...(first + index === begun ? restOfText(step, shownText) : []), ...comparer.calls(step, false)]
  })
  const last = turn.at(-1)
  const answers = isWaitingStep(last) ? answersIn(parts, last, where) : {}
  return { missed: missed.map((body) => ({ ...body, runId })), earlier, answers }
}

class Comparer {
  readonly #runId: string
  readonly #shown: Map<unknown, UIPart>

  constructor(runId: string, parts: UIPart[]) {
    this.#runId = runId
    this.#shown = new Map(parts.map((part) => [part.toolCallId, part]))
  }

  wholeStep({ id: messageId, createdAt, parts }: Message): EventBody[] {
    return parts.flatMap((part): EventBody[] => {
      if (part.type === 'step-start') return [{ type: 'step-start', messageId, createdAt, step: 0, part }]
      if (part.type === 'step-finish') return [{ type: 'step-finish', messageId, step: 0, part }]
      if (part.type === 'tool' && !part.providerResult) return this.#call(messageId, part, false)
      return [{ type: 'part', messageId, part }]
    })
  }

  calls(step: Message, isNested: boolean): EventBody[] {
    return partsOf(step, 'tool').flatMap((call) => (call.providerResult ? [] : this.#call(step.id, call, isNested)))
  }

  #call(messageId: string, call: ToolPart, isNested: boolean): EventBody[] {
    const { id: partId, callId, name, args, onClient, status, content, details, approval, resultRequest } = call
    const at = { messageId, partId, callId, name }
    const shown = this.#shown.get(isNested ? partId : callId)
    const events: EventBody[] = shown ? [] : [{ type: 'tool-call', ...at, args, ...(onClient && { onClient }) }]
    for (const inner of (call.transcript ?? []).flatMap((step) => this.calls(step, true)))
      events.push({ type: 'tool-update', ...at, subAgent: true, progress: { ...inner, runId: this.#runId } })
    if (resultRequest && !wasHandedOver(shown))
      events.push({ type: 'tool-waiting', ...at, args, requestId: resultRequest, waitsFor: 'result' })
    if (status === 'pending' || status === 'running' || hasResult(shown)) return events
    if (shown && approval && !isNested)
      events.push({
        type: 'permission-replied',
        requestId: approval.requestId,
        callId,
        reply: approval.reply ?? 'cancelled',
      })
    return [...events, { type: 'tool-end', ...at, status, content, details, terminate: false }]
  }
}

function restOfText(step: Message, shown: string): EventBody[] {
  const text = textOf(step).slice(shown.length)
  return text ? [{ type: 'part', messageId: step.id, part: { id: newId('prt'), type: 'text', text } }] : []
}

/** Whether `onToolCall` has had this call. */
function wasHandedOver(part: UIPart | undefined): boolean {
  return (
    ['input-available', 'output-available', 'output-error'].includes(String(part?.state)) && part?.errorText !== HELD
  )
}

/** Whether a part has the server's result, as against one that the browser gave. */
function hasResult(part: UIPart | undefined): boolean {
  const status = Object(part?.resultProviderMetadata).belay?.status
  return status !== undefined && status !== 'pending'
}
