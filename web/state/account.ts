// The words for what a run is doing, and for how it ended.
import {
  argumentsOf,
  type CommandInfo,
  callsIn,
  EARLY_ENDINGS,
  isBlank,
  type Message,
  partsOf,
  reportStop,
  stopSentences,
  stopTitle,
  subjectOf,
  type ToolPart,
  type TurnOutcome,
} from '../belay.ts'
import { headingOf } from './calls.ts'
import { explain } from './explain.ts'
import type { Live } from './live.ts'

interface Account {
  title: string
  detail: string
}

/** Nothing is said of a turn that simply came to its end. */
export function endingOf(
  messages: Message[],
  outcome: TurnOutcome,
  commands?: readonly CommandInfo[],
): Account | undefined {
  const { status, error } = outcome
  const step = messages.findLast(({ role }) => role === 'assistant')
  const reason = step && partsOf(step, 'step-finish')[0]?.reason
  const earlyEnding = reason && EARLY_ENDINGS[reason]
  switch (status) {
    case 'failed':
      return { title: 'Failed', detail: error ? explain(error) : '' }
    case 'max-steps':
      return { title: 'Step limit reached', detail: 'Send a message to go on.' }
    case 'stopped':
    case 'aborted': {
      const report = reportStop(messages, outcome, commands)
      return { title: stopTitle(report), detail: stopSentences(report).join(' ') }
    }
    default:
      if (earlyEnding) return { title: reason === 'other' ? 'May be cut short' : 'Cut short', detail: earlyEnding }
      if (!reason || !messages.every((message) => message.role === 'user' || isBlank(message))) return undefined
      return { title: 'No reply', detail: 'The model ended its turn without a word.' }
  }
}

/** What holds a run up, where its messages do not show that. */
export function delayOf({ status, run, messages }: Live): Account | undefined {
  if (status === 'stopping') {
    const running = runningIn(messages).map((call) => headingOf(`${call.name} ${subjectOf(argumentsOf(call))}`))
    if (run.stop === 'force') return { title: 'Force stopping', detail: running.join(', ') }
    return { title: 'Stopping', detail: running.length > 0 ? `Still finishing: ${running.join(', ')}` : '' }
  }
  if (run.delay?.type === 'retry') {
    const { attempt, delayMs, message } = run.delay
    return { title: `Retry ${attempt}, after a wait of ${Math.ceil(delayMs / 1_000)} s`, detail: message }
  }
  return run.delay && { title: 'Summarising', detail: 'Older messages are being condensed for the model.' }
}

/** A sub-agent is named by the calls that it waits for, if there are any. */
function runningIn(messages: Message[] = []): ToolPart[] {
  const step = messages.findLast(({ role }) => role === 'assistant')
  return callsIn(step && [step])
    .filter(({ status }) => status === 'running')
    .flatMap((call) => {
      const inner = runningIn(call.transcript)
      return inner.length > 0 ? inner : [call]
    })
}
