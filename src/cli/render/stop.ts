import {
  type CallFate,
  countCalls,
  fateOfCall,
  type ReportedCall,
  type StopReport,
  stopTitle,
} from '../../messages/index.ts'
import { hasScreen, style } from '../terminal/index.ts'
import { callTitle } from './calls.ts'
import { count, oneLine, row } from './words.ts'

/** Of the calls that sub-agents finished, only this many are listed. */
const NESTED_LISTED = 8

const FATES: Record<CallFate, string> = {
  succeeded: 'finished',
  failed: 'failed',
  denied: 'denied',
  aborted: 'cut',
  abandoned: 'abandoned',
  skipped: 'skipped',
  'still-running': 'running',
  'in-background': 'started',
}

const REPLIES: Record<StopReport['reply'], string> = {
  'never-requested': row('skipped', 'the request to the model'),
  'cut-before-anything': row('cut', 'the reply, before any text'),
  'cut-before-text': row('cut', 'the reply, before any text'),
  cut: row('cut', 'the reply; its text is kept'),
  finished: row('finished', 'the reply'),
}

/** The lines that say what a stop finished, cut and skipped. */
export function stopLines(report: StopReport): string[] {
  const { reply, earlierCalls, lastCalls } = report
  const all = [...earlierCalls, ...lastCalls]
  const kept = earlierCalls.filter(({ depth }) => depth === 0).length
  const has = (wanted: CallFate): boolean => lastCalls.some(({ status }) => status === wanted)
  const nested = lastCalls.filter((each) => each.depth > 0 && fateOfCall(each) === 'succeeded')
  const unlisted = new Set(nested.slice(0, -NESTED_LISTED))
  const listed = lastCalls.filter((each) => !unlisted.has(each))
  const rows = [
    kept > 0 && row('kept', count(kept, 'earlier result')),
    (reply !== 'finished' || lastCalls.length === 0) && REPLIES[reply],
    ...listed.map(callRow),
    unlisted.size > 0 && row('finished', `  … and ${count(unlisted.size, 'more call')} of sub-agents`),
    has('aborted') && style('dim', '  A cut call may have partly run.'),
    has('abandoned') && style('dim', '  An abandoned call may still be running.'),
    // A few calls of the last step are counted at a glance.
    ...(earlierCalls.length > 0 || all.some(({ depth }) => depth > 0) ? countCalls(all) : []).map((sentence, index) =>
      style('dim', row(index === 0 ? 'in all' : '', sentence)),
    ),
  ]
  return [style('yellow', oneLine(`■ ${titleOf(report)}`)), ...rows.filter((line) => typeof line === 'string')]
}

/** Scripts look for "Aborted", so a pipe gets that word for a forced stop. */
function titleOf(report: StopReport): string {
  return report.forced && !hasScreen() ? `Aborted${report.cause}` : stopTitle(report)
}

function callRow(reported: ReportedCall): string {
  return row(FATES[fateOfCall(reported)], '  '.repeat(reported.depth) + callTitle(reported.call))
}
