import {
  argumentsOf,
  type CallStatus,
  callsIn,
  commandIdOf,
  contentText,
  diffRows,
  finalStatus,
  isOpen,
  leavesSandbox,
  type Message,
  partialArguments,
  type StreamedCall,
  stringAt,
  subjectOf,
  type ToolPart,
} from '../../messages/index.ts'
import { hasScreen, outputLines, type Style, style } from '../terminal/index.ts'
import { drawDiff } from './code/draw-diff.ts'
import { count, LINE_LIMIT, oneLine, shorten } from './words.ts'

const OUTPUT_LINES = 4
const PATCH_LINES = 16
const PATCH_ROWS_ON_SCREEN = 30
const STREAMED_LINES = 3
const NESTED_CALLS = 4
const INDENT = '  '

const MARKS: Record<CallStatus, [mark: string, colour: Style]> = {
  succeeded: ['✓', 'green'],
  failed: ['✗', 'red'],
  denied: ['✗', 'yellow'],
  aborted: ['■', 'yellow'],
  abandoned: ['■', 'red'],
  skipped: ['-', 'dim'],
}

/** A call's name and its most telling argument. The mark comes before that, since a long argument is cut. */
export function callTitle(call: ToolPart): string {
  const args = argumentsOf(call)
  const mark = leavesSandbox(args) ? ` ${style('yellow', '[outside the sandbox]')}` : ''
  return `${style('bold', oneLine(call.name))}${mark} ${oneLine(subjectOf(args))}`.trimEnd()
}

/** The line of a call whose arguments are still coming, and under it the last lines of the one that is growing. */
export function streamedCallLines({ name, text }: StreamedCall, spinner: string): string[] {
  const args = partialArguments(text)
  const subject = subjectOf(args, '')
  const title = `${style('dim', spinner)} ${style('bold', oneLine(name))} ${oneLine(subject)}`.trimEnd()
  const last = Object.values(args).at(-1)
  const growing = typeof last === 'string' ? last : (JSON.stringify(last) ?? '')
  if (growing === subject && !growing.includes('\n')) return [title]
  const lines = growing.split('\n')
  const shown = outputLines(
    lines
      .slice(-STREAMED_LINES)
      .map((line) => line.slice(-LINE_LIMIT))
      .join('\n'),
  )
  const size = lines.length > STREAMED_LINES ? style('dim', ` · ${count(lines.length, 'line')}`) : ''
  return [title + size, ...shown.map((line) => style('dim', indent(line)))]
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
export function endedCallLines(call: ToolPart, margin = ''): string[] {
  return [
    margin + endedTitle(call),
    ...callsIn(call.transcript).flatMap((nested) => endedCallLines(nested, margin + INDENT)),
    ...glimpse(call, margin + INDENT),
  ]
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
  return INDENT + line
}

function glimpse(call: ToolPart, margin: string): string[] {
  const patch = stringAt(call.details, 'patch')
  if (patch && hasScreen()) return numberedPatchLines(patch, stringAt(call.details, 'path') ?? '', margin)
  return (patch ? changedLines(patch) : resultLines(call)).map((line) => margin + line)
}

function resultLines(call: ToolPart): string[] {
  // The result tells the model of tools that a person does not have.
  const id = commandIdOf(call)
  if (id && hasScreen()) return [style('dim', `Started in the background as ${oneLine(id)}.`)]
  // Its sub-agent's calls already show what was cut.
  if (call.status === 'aborted' && callsIn(call.transcript).length > 0) return []
  if (call.status === 'skipped' || (call.status === 'succeeded' && call.name !== 'shell')) return []
  const lines = outputLines(contentText(call.content)).map((line) => style('dim', shorten(line)))
  if (lines.length <= OUTPUT_LINES + 1) return lines
  return [style('dim', `… ${lines.length - OUTPUT_LINES} earlier lines`), ...lines.slice(-OUTPUT_LINES)]
}

function numberedPatchLines(patch: string, path: string, margin: string): string[] {
  const rows = diffRows(patch)
  const more = rows.length - PATCH_ROWS_ON_SCREEN
  const shown = drawDiff(rows.slice(0, PATCH_ROWS_ON_SCREEN), { path, indent: margin, maxLength: LINE_LIMIT })
  return more > 0 ? [...shown, margin + style('dim', `… ${count(more, 'more line')}`)] : shown
}

/** For a log, only what has changed. */
function changedLines(patch: string): string[] {
  const all = outputLines(patch)
  const changed = all.slice(all.findIndex((line) => line.startsWith('@@')) + 1).filter((line) => /^[+-]/.test(line))
  const shown = changed.slice(0, PATCH_LINES).map((line) => shorten(line))
  const more = changed.length - shown.length
  return more > 0 ? [...shown, `… ${more} more`] : shown
}
