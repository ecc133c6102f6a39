// What the front ends must agree on when they show a conversation.
import { type Message, partsOf, type ToolPart } from './message.ts'
import type { CallStatus, Cause } from './outcome.ts'
import type { PromptInput } from './session.ts'

const SOURCES: Record<Cause['source'], string> = {
  user: '',
  'abort-signal': ' by an abort signal',
  parent: ' by its parent',
  timeout: ' by a timeout',
  'permission-breaker': ' after too many denials',
  shutdown: ' by a shutdown',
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

/** For a call that can change no more. A sub-agent's is left open when the call around it is abandoned. */
export function finalStatus({ status }: ToolPart): CallStatus {
  return status === 'pending' ? 'skipped' : status === 'running' ? 'abandoned' : status
}

export function stringAt(value: unknown, key: string): string | undefined {
  const found: unknown = value instanceof Object ? Reflect.get(value, key) : undefined
  return typeof found === 'string' ? found : undefined
}

/** A call's most telling argument, or else all of them. */
export function subjectOf(args: unknown): string {
  const subject = ['command', 'pattern', 'path', 'prompt', 'url', 'id'].map((key) => stringAt(args, key)).find(Boolean)
  return subject ?? (JSON.stringify(args) ?? '').replace(/^\{\}$/, '')
}

/** The text of a prompt, with a placeholder for each file. */
export function promptText(input: PromptInput): string {
  if (typeof input === 'string') return input
  return input.map((part) => (part.type === 'text' ? part.text : `[${part.filename ?? part.mediaType}]`)).join('\n')
}
