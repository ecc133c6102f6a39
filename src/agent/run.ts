import type { Uncovered } from '../messages/index.ts'
import {
  type BelayError,
  beginsTurn,
  type CallSummary,
  type Cause,
  type Message,
  partsOf,
  type RunEvent,
  type RunStatus,
  type StepFinishPart,
  type StopMode,
  textOf,
  type Usage,
  type WaitingCall,
} from '../messages/index.ts'

export interface RunResult<Output = unknown> {
  status: RunStatus
  /** Why it was stopped or aborted. */
  cause?: Cause
  /** Why it failed. */
  error?: BelayError
  /** Why the turn's last reply ended. With `length` or `content-filter`, `text` is not whole. Absent if none began. */
  finishReason?: StepFinishPart['reason']
  /** The run's last assistant text, partial or whole. */
  text: string
  /** The model's checked answer, for an agent with an `output` schema. */
  output?: Output
  usage: Usage
  /** The whole conversation, fit to pass as `history`. After a prompt with `messages: 'turn'`, that turn alone. */
  messages: Message[]
  /** The calls that ignored their signal past the grace time, and may still be running. */
  abandoned: CallSummary[]
  /** With the status `waiting`: the calls that need an answer. */
  waiting?: WaitingCall[]
  /** Present if the turn changed something that no undo can take back. */
  uncovered?: Uncovered[]
}

/**
 * One turn in progress. It goes on whether or not its events are read.
 *
 * @example
 * await using run = agent.run('Explain this project')
 * for await (const event of run) if (event.type === 'text-delta') process.stdout.write(event.text)
 */
export interface Run<Output = unknown> extends AsyncIterable<RunEvent>, AsyncDisposable {
  readonly id: string
  /** The id of the user message that began the turn. */
  readonly messageId: string
  readonly sessionId: string | undefined
  /** @internal The last message of the `history` that it was given, which a front end may be showing already. */
  readonly lastOfHistory?: Message | undefined
  /** Never rejects. Settles when nothing of the run is left running. */
  readonly result: Promise<RunResult<Output>>
  /**
   * `graceful` lets the reply and running tools finish. `auto`, the default, cuts the reply but lets running tools
   * finish, and forces when repeated. `force` fires every signal now.
   */
  stop(mode?: StopMode, cause?: Cause): void
}

/** The field for a result or a `finish` event, if `messages` end in the turn of the prompt `messageId`. */
export function finishReasonOf(messages: readonly Message[], messageId: string): Pick<RunResult, 'finishReason'> {
  const start = messages.findLastIndex(beginsTurn)
  if (messages[start]?.id !== messageId) return {}
  const step = messages.findLast((message, index) => index <= start || partsOf(message, 'step-finish').length > 0)
  const finishReason = step && partsOf(step, 'step-finish')[0]?.reason
  return finishReason ? { finishReason } : {}
}

export function lastText(messages: readonly Message[]): string {
  const spoken = messages.findLast((message) => message.role === 'assistant' && textOf(message))
  return spoken ? textOf(spoken) : ''
}
