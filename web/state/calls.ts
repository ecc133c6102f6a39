import stripAnsi from 'strip-ansi'
import { contentText, type Message, partsOf, type ToolPart } from '../belay.ts'

export type CallState = ToolPart['status'] | 'asking'

export function callsIn(messages: Message[] = []): ToolPart[] {
  return messages.flatMap((message) => partsOf(message, 'tool'))
}

export function stringAt(value: unknown, key: string): string | undefined {
  const found: unknown = value instanceof Object ? Reflect.get(value, key) : undefined
  return typeof found === 'string' ? found : undefined
}

/** A call's most telling argument. */
export function subjectOf(args: unknown): string {
  const subject = ['command', 'pattern', 'path', 'prompt', 'url', 'id'].map((key) => stringAt(args, key)).find(Boolean)
  return subject ?? (JSON.stringify(args) ?? '').replace(/^\{\}$/, '')
}

/** Every argument, with strings as they are and not as JSON. */
export function argumentRows(args: unknown): [name: string, value: string][] {
  const entries = args instanceof Object ? Object.entries(args) : [['input', args] as const]
  return entries.map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)])
}

/** `orphaned`: the call around it has ended, as when a sub-agent is abandoned, so this one never will. */
export function stateOf(call: ToolPart, asking: boolean, orphaned: boolean): CallState {
  if (call.status === 'pending') return orphaned ? 'skipped' : asking ? 'asking' : 'pending'
  return call.status === 'running' && orphaned ? 'abandoned' : call.status
}

/** Output as a terminal would leave it: without colour codes, and with a rewritten line in its last form. */
export function outputOf({ content, progress }: ToolPart): string {
  const shown = typeof content === 'string' ? content : content.filter(({ type }) => type === 'text')
  const lines = stripAnsi(contentText(shown)).trimEnd().split('\n')
  const text = lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n')
  return text || (JSON.stringify(progress, null, 2) ?? '')
}
