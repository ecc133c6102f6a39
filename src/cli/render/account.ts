import { type Cause, type Message, partsOf, type ToolPart, type TurnOutcome, textOf } from '../../messages/index.ts'
import { style } from '../terminal/index.ts'
import { callsIn, callTitle, oneLine } from './calls.ts'
import { row } from './words.ts'

const FATES: Record<ToolPart['status'], string> = {
  succeeded: 'finished',
  failed: 'failed',
  denied: 'denied',
  aborted: 'cut',
  running: 'cut',
  abandoned: 'abandoned',
  skipped: 'skipped',
  pending: 'skipped',
}

const SOURCES: Record<Cause['source'], string> = {
  user: '',
  'abort-signal': ' by an abort signal',
  parent: ' by its parent',
  timeout: ' by a timeout',
  'permission-breaker': ' after too many denials',
  shutdown: ' for shutdown',
}

/** What a stop finished, cut and skipped, from the messages of its turn. */
export function stopAccount(messages: Message[], { status, cause }: TurnOutcome): string[] {
  const reason = cause?.reason && cause.source !== 'permission-breaker' ? ` (${oneLine(cause.reason)})` : ''
  const title = `■ ${status === 'aborted' ? 'Aborted' : 'Stopped'}${SOURCES[cause?.source ?? 'user']}${reason}`
  const steps = messages.filter(
    (message) => message.role === 'assistant' && partsOf(message, 'compaction').length === 0,
  )
  const last = steps.pop()
  const calls = last ? partsOf(last, 'tool') : []
  const earlier = steps.flatMap((step) => partsOf(step, 'tool')).length

  const rows = [
    earlier > 0 && row('kept', earlier === 1 ? '1 earlier result' : `${earlier} earlier results`),
    last ? replyRow(last) : row('skipped', 'the request to the model'),
    ...calls.flatMap((call) => callRows(call, '')),
    calls.some((call) => call.status === 'aborted') && style('dim', '  A cut call may have partly run.'),
    calls.some((call) => call.status === 'abandoned') && style('dim', '  An abandoned call may still be running.'),
  ]
  return [style('yellow', title), ...rows.filter((line) => typeof line === 'string')]
}

/** A call that was cut is followed by the calls of its sub-agent. */
function callRows(call: ToolPart, indent: string): string[] {
  const nested = call.status === 'succeeded' ? [] : callsIn(call.transcript?.slice(-1))
  return [
    row(FATES[call.status], indent + callTitle(call)),
    ...nested.flatMap((inner) => callRows(inner, `${indent}  `)),
  ]
}

function replyRow(step: Message): string | undefined {
  const finish = partsOf(step, 'step-finish')[0]
  if (finish && finish.reason !== 'interrupted') {
    return partsOf(step, 'tool').length > 0 ? undefined : row('finished', 'the reply')
  }
  return row('cut', textOf(step).trim() ? 'the reply; its text is kept' : 'the reply, before any text')
}
