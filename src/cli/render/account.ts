import type { CallStatus, StopReport } from '../../messages/index.ts'
import { style } from '../terminal/index.ts'
import { callTitle, oneLine } from './calls.ts'
import { count, row } from './words.ts'

const FATES: Record<CallStatus, string> = {
  succeeded: 'finished',
  failed: 'failed',
  denied: 'denied',
  aborted: 'cut',
  abandoned: 'abandoned',
  skipped: 'skipped',
}

const REPLIES: Record<StopReport['reply'], string> = {
  'never-requested': row('skipped', 'the request to the model'),
  'cut-before-anything': row('cut', 'the reply, before any text'),
  'cut-before-text': row('cut', 'the reply, before any text'),
  cut: row('cut', 'the reply; its text is kept'),
  finished: row('finished', 'the reply'),
}

/** The lines that say what a stop finished, cut and skipped. */
export function stopLines({ forced, cause, reply, earlierCalls, lastCalls }: StopReport): string[] {
  const kept = earlierCalls.filter(({ depth }) => depth === 0).length
  const has = (wanted: CallStatus): boolean => lastCalls.some(({ status, depth }) => status === wanted && depth === 0)
  const rows = [
    kept > 0 && row('kept', count(kept, 'earlier result')),
    (reply !== 'finished' || lastCalls.length === 0) && REPLIES[reply],
    ...lastCalls.map(({ call, status, depth }) => row(FATES[status], '  '.repeat(depth) + callTitle(call))),
    has('aborted') && style('dim', '  A cut call may have partly run.'),
    has('abandoned') && style('dim', '  An abandoned call may still be running.'),
  ]
  const title = oneLine(`■ ${forced ? 'Aborted' : 'Stopped'}${cause}`)
  return [style('yellow', title), ...rows.filter((line) => typeof line === 'string')]
}
