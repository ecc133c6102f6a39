// The words for what a run is doing, and for how it ended.
import {
  type CallStatus,
  callsIn,
  isBlank,
  type Message,
  partsOf,
  reportStop,
  type StopReport,
  subjectOf,
  type ToolPart,
  type TurnOutcome,
} from '../belay.ts'
import { count } from './format.ts'
import type { Live } from './live.ts'

interface Account {
  title: string
  detail: string
}

const REPLIES: Record<StopReport['reply'], string> = {
  'never-requested': 'The model had not yet replied.',
  'cut-before-anything': 'The model had not yet replied.',
  'cut-before-text': 'The reply was cut short.',
  cut: 'The reply was cut short.',
  finished: '',
}

/** Nothing is said of a turn that simply came to its end. */
export function endingOf(messages: Message[], outcome: TurnOutcome): Account | undefined {
  const { status, error } = outcome
  const step = messages.findLast(({ role }) => role === 'assistant')
  const reason = step && partsOf(step, 'step-finish')[0]?.reason
  switch (status) {
    case 'failed':
      return { title: 'Failed', detail: error?.message ?? '' }
    case 'max-steps':
      return { title: 'Step limit reached', detail: 'Send a message to go on.' }
    case 'stopped':
    case 'aborted':
      return stopAccount(reportStop(messages, outcome))
    default:
      if (reason === 'length') return { title: 'Cut short', detail: "The reply reached the model's output limit." }
      if (reason === 'content-filter') return { title: 'Cut short', detail: "The provider's filter ended the reply." }
      if (!reason || !messages.every((message) => message.role === 'user' || isBlank(message))) return undefined
      return { title: 'No reply', detail: 'The model ended its turn without a word.' }
  }
}

function stopAccount({ forced, cause, reply, earlierCalls, lastCalls }: StopReport): Account {
  const states = [...earlierCalls, ...lastCalls].map(({ status }) => status)
  const detail = [REPLIES[reply], ...fates(states)].filter(Boolean).join(' ')
  return { title: (forced ? 'Force stopped' : 'Stopped') + cause, detail }
}

function fates(states: CallStatus[]): string[] {
  const fate = (words: string, ...wanted: CallStatus[]): string => {
    const { length } = states.filter((state) => wanted.includes(state))
    return length > 0 ? `${count(length, 'call')} ${words}.` : ''
  }
  return [
    fate('finished', 'succeeded', 'failed'),
    fate('may have partly run', 'aborted'),
    fate('ignored the stop and may still be running', 'abandoned'),
    fate('never started', 'skipped'),
  ]
}

/** What holds a run up, where its messages do not show that. */
export function delayOf({ status, run, messages }: Live): Account | undefined {
  if (status === 'stopping') {
    const running = runningIn(messages).map(({ name, args }) => `${name} ${subjectOf(args)}`.trim())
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
