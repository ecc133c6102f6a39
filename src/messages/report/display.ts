import type { StepFinishPart, ToolPart } from '../message.ts'
import type { PromptInput } from '../session.ts'

/** What to say of a reply that the provider ended before the model had finished, by its finish reason. */
export const EARLY_ENDINGS: Partial<Record<StepFinishPart['reason'], string>> = {
  length: "The reply ended at the model's limit of output.",
  'content-filter': "The provider's content filter ended the reply.",
  other: 'The reply ended for an unknown reason, and may not be whole.',
}

export function stringAt(value: unknown, key: string): string | undefined {
  const found: unknown = value instanceof Object ? Reflect.get(value, key) : undefined
  return typeof found === 'string' ? found : undefined
}

/** A call's most telling argument, or else `fallback`, which by default is all of them. */
export function subjectOf(args: unknown, fallback?: string): string {
  const subject = ['command', 'pattern', 'path', 'prompt', 'url', 'id'].map((key) => stringAt(args, key)).find(Boolean)
  return subject ?? fallback ?? (JSON.stringify(args) ?? '').replace(/^\{\}$/, '')
}

/** The arguments that a call runs with. The person who approved it may have changed the model's. */
export function argumentsOf({ approval, args }: ToolPart): unknown {
  return approval?.args ?? args
}

/** Whether a call with these arguments asks to run outside the sandbox. */
export function leavesSandbox(args: unknown): boolean {
  return Object(args).unsandboxed === true
}

/** The id of the background command that a call has started, if it started one. */
export function commandIdOf(call: ToolPart): string | undefined {
  return Object(argumentsOf(call)).background === true ? stringAt(call.details, 'id') : undefined
}

/** The text of a prompt, with a placeholder for each file. */
export function promptText(input: PromptInput): string {
  if (typeof input === 'string') return input
  return input.map((part) => (part.type === 'text' ? part.text : `[${part.filename ?? part.mediaType}]`)).join('\n')
}
