import {
  type CallStatus,
  callsIn,
  causeText,
  finalStatus,
  type Message,
  partsOf,
  replyWasCut,
  type ToolPart,
  type TurnOutcome,
  textOf,
} from '../../messages/index.ts'
import { style } from '../terminal/index.ts'
import { callTitle, oneLine } from './calls.ts'
import { row } from './words.ts'

const FATES: Record<CallStatus, string> = {
  succeeded: 'finished',
  failed: 'failed',
  denied: 'denied',
  aborted: 'cut',
  abandoned: 'abandoned',
  skipped: 'skipped',
}

/** What a stop finished, cut and skipped, from the messages of its turn. */
export function stopAccount(messages: Message[], { status, cause }: TurnOutcome): string[] {
  const title = oneLine(`■ ${status === 'aborted' ? 'Aborted' : 'Stopped'}${causeText(cause)}`)
  const steps = messages.filter(
    (message) => message.role === 'assistant' && partsOf(message, 'compaction').length === 0,
  )
  const last = steps.pop()
  const calls = last ? partsOf(last, 'tool') : []
  const earlier = callsIn(steps).length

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
    row(FATES[finalStatus(call)], indent + callTitle(call)),
    ...nested.flatMap((inner) => callRows(inner, `${indent}  `)),
  ]
}

function replyRow(step: Message): string | undefined {
  if (!replyWasCut(step)) return partsOf(step, 'tool').length > 0 ? undefined : row('finished', 'the reply')
  return row('cut', textOf(step).trim() ? 'the reply; its text is kept' : 'the reply, before any text')
}
