import {
  type CallStatus,
  callsIn,
  contentText,
  finalStatus,
  isOpen,
  type Message,
  stringAt,
  subjectOf,
  type ToolPart,
} from '../../messages/index.ts'
import { clean, outputLines, type Style, style } from '../terminal/index.ts'

const LINE_LIMIT = 300
const OUTPUT_LINES = 4
const PATCH_LINES = 16
const NESTED_CALLS = 4

const MARKS: Record<CallStatus, [mark: string, colour: Style]> = {
  succeeded: ['✓', 'green'],
  failed: ['✗', 'red'],
  denied: ['✗', 'yellow'],
  aborted: ['■', 'yellow'],
  abandoned: ['■', 'red'],
  skipped: ['-', 'dim'],
}

export function oneLine(text: string): string {
  return shorten(clean(text).trim().replace(/\s+/g, ' '))
}

/** A call's name and its most telling argument. */
export function callTitle({ name, args }: ToolPart): string {
  return `${style('bold', oneLine(name))} ${oneLine(subjectOf(args))}`.trimEnd()
}

/** The line of a call that has no result yet, and under it its latest output, or what its sub-agent is doing. */
export function openCallLines(call: ToolPart, spinner: string): string[] {
  if (call.status === 'pending') return [`${style('dim', '·')} ${callTitle(call)}`]
  const title = `${style('cyan', spinner)} ${callTitle(call)}`
  if (call.transcript) return [title, ...subAgentLines(call.transcript, spinner).map(indent)]
  const latest = outputLines(contentText(call.content).slice(-2_000)).at(-1) ?? JSON.stringify(call.progress)
  return [title, ...(latest ? [style('dim', `  ${oneLine(latest)}`)] : [])]
}

function subAgentLines(transcript: Message[], spinner: string): string[] {
  const calls = callsIn(transcript)
  const shown = calls.filter((call, index) => call.status === 'running' || index >= calls.length - NESTED_CALLS)
  const last = transcript.at(-1)
  const part = last?.role === 'assistant' ? last.parts.at(-1) : undefined
  return [
    ...(calls.length > shown.length ? [style('dim', `… ${calls.length - shown.length} more`)] : []),
    ...shown.flatMap((call) => (isOpen(call) ? openCallLines(call, spinner) : [endedTitle(call)])),
    ...(part?.type === 'text' ? [style('dim', oneLine(part.text.slice(-70)))] : []),
  ]
}

/** The line of a finished call, and under it its sub-agent's calls and a glimpse of its result. */
export function endedCallLines(call: ToolPart): string[] {
  return [endedTitle(call), ...[...callsIn(call.transcript).flatMap(endedCallLines), ...glimpse(call)].map(indent)]
}

/** Why a call was cut off from its workspace, if it was. Its glimpse has room only for the start of that. */
export function lostLinkOf({ status, content }: ToolPart): string | undefined {
  if (status !== 'abandoned') return undefined
  return /^.*?(The link to the workspace was lost.*)/.exec(contentText(content))?.[1]
}

function endedTitle(call: ToolPart): string {
  const status = finalStatus(call)
  const [mark, colour] = MARKS[status]
  const label = status === 'succeeded' ? mark : `${mark} ${status}:`
  return `${style(colour, label)} ${callTitle(call)}`
}

function indent(line: string): string {
  return `  ${line}`
}

function glimpse(call: ToolPart): string[] {
  const patch = stringAt(call.details, 'patch')
  if (patch) return patchLines(patch)
  // Its sub-agent's calls already show what was cut.
  if (call.status === 'aborted' && callsIn(call.transcript).length > 0) return []
  if (call.status === 'skipped' || (call.status === 'succeeded' && call.name !== 'shell')) return []
  const lines = outputLines(contentText(call.content)).map((line) => style('dim', shorten(line)))
  if (lines.length <= OUTPUT_LINES + 1) return lines
  return [style('dim', `… ${lines.length - OUTPUT_LINES} earlier lines`), ...lines.slice(-OUTPUT_LINES)]
}

function patchLines(patch: string): string[] {
  const all = outputLines(patch)
  const changed = all.slice(all.findIndex((line) => line.startsWith('@@')) + 1).filter((line) => /^[+-]/.test(line))
  const shown = changed.slice(0, PATCH_LINES).map((line) => style(line[0] === '+' ? 'green' : 'red', shorten(line)))
  const more = changed.length - shown.length
  return more > 0 ? [...shown, style('dim', `… ${more} more`)] : shown
}

function shorten(line: string): string {
  return line.length > LINE_LIMIT ? `${line.slice(0, LINE_LIMIT)}…` : line
}
