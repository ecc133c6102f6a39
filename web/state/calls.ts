import stripAnsi from 'strip-ansi'
import { type CommandInfo, contentText, finalStatus, revealed, type ToolPart } from '../belay.ts'

/** More than the widest card can show. */
const MAX_HEADING = 1_000

export type CallState = ToolPart['status'] | 'asking' | 'on-client'

/** Every argument, with strings as they are and not as JSON. */
export function argumentRows(args: unknown): [name: string, value: string][] {
  const entries = args instanceof Object ? Object.entries(args) : [['input', args] as const]
  return entries.map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)])
}

/** Text for a heading of one line. Two commands on two lines must not read as one. */
export function headingOf(text: string): string {
  return revealed(
    text
      .trim()
      .slice(0, MAX_HEADING)
      .replace(/\r?\n\s*/g, ' ↵ '),
  )
}

/** The state of a call whose colour a background command takes. */
export function toneOf({ end }: CommandInfo): CallState | undefined {
  if (!end) return 'running'
  if (end.reason === 'stopped') return undefined
  return end.exitCode === 0 ? 'succeeded' : 'failed'
}

/** `orphaned`: the call around it has ended, as when a sub-agent is abandoned, so this one never will. */
export function stateOf(call: ToolPart, asking: boolean, orphaned: boolean): CallState {
  if (orphaned) return finalStatus(call)
  if (call.status === 'pending' && call.resultRequest) return 'on-client'
  return call.status === 'pending' && asking ? 'asking' : call.status
}

/** What a call has put out, or else its latest progress. */
export function outputOf({ content, progress }: ToolPart): string {
  const shown = typeof content === 'string' ? content : content.filter(({ type }) => type === 'text')
  return terminalText(contentText(shown)) || (JSON.stringify(progress, null, 2) ?? '')
}

/** Output as a terminal would leave it: without colour codes, and with a rewritten line in its last form. */
export function terminalText(output: string): string {
  const lines = stripAnsi(output).trimEnd().split('\n')
  return lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n')
}
