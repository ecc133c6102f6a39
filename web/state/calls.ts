import stripAnsi from 'strip-ansi'
import { contentText, finalStatus, type ToolPart } from '../belay.ts'

export type CallState = ToolPart['status'] | 'asking' | 'on-client'

/** Every argument, with strings as they are and not as JSON. */
export function argumentRows(args: unknown): [name: string, value: string][] {
  const entries = args instanceof Object ? Object.entries(args) : [['input', args] as const]
  return entries.map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)])
}

/** `orphaned`: the call around it has ended, as when a sub-agent is abandoned, so this one never will. */
export function stateOf(call: ToolPart, asking: boolean, orphaned: boolean): CallState {
  if (orphaned) return finalStatus(call)
  if (call.status === 'pending' && call.resultRequest) return 'on-client'
  return call.status === 'pending' && asking ? 'asking' : call.status
}

/** Output as a terminal would leave it: without colour codes, and with a rewritten line in its last form. */
export function outputOf({ content, progress }: ToolPart): string {
  const shown = typeof content === 'string' ? content : content.filter(({ type }) => type === 'text')
  const lines = stripAnsi(contentText(shown)).trimEnd().split('\n')
  const text = lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n')
  return text || (JSON.stringify(progress, null, 2) ?? '')
}
