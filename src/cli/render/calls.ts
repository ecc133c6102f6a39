import { type CallStatus, contentText, type ToolPart } from '../../messages/index.ts'
import { clean, outputLines, type Style, style } from '../terminal/index.ts'

const LINE_LIMIT = 300
const OUTPUT_LINES = 4
const PATCH_LINES = 16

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
  const subject = ['command', 'pattern', 'path', 'prompt'].map((key) => stringAt(args, key)).find(Boolean)
  const text = subject ?? (JSON.stringify(args) ?? '').replace(/^\{\}$/, '')
  return `${style('bold', oneLine(name))} ${oneLine(text)}`.trimEnd()
}

/** The line of a call that has no result yet, and under it its latest output. */
export function openCallLines(call: ToolPart, spinner: string): string[] {
  if (call.status === 'pending') return [`${style('dim', '·')} ${callTitle(call)}`]
  const latest = outputLines(contentText(call.content).slice(-2_000)).at(-1) ?? JSON.stringify(call.progress)
  return [`${style('cyan', spinner)} ${callTitle(call)}`, ...(latest ? [style('dim', `  ${oneLine(latest)}`)] : [])]
}

/** The line of a finished call, and under it a glimpse of its result. */
export function endedCallLines(call: ToolPart, status: CallStatus): string[] {
  const [mark, colour] = MARKS[status]
  const label = status === 'succeeded' ? mark : `${mark} ${status}:`
  return [`${style(colour, label)} ${callTitle(call)}`, ...glimpse(call).map((line) => `  ${line}`)]
}

function glimpse(call: ToolPart): string[] {
  const patch = stringAt(call.details, 'patch')
  if (patch) return patchLines(patch)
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

function stringAt(value: unknown, key: string): string | undefined {
  const found: unknown = value instanceof Object ? Reflect.get(value, key) : undefined
  return typeof found === 'string' ? found : undefined
}
