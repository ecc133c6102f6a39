import {
  type CallStatus,
  contentText,
  type Message,
  mayHaveRun,
  messageOf,
  partsOf,
  type ToolPart,
} from '../messages/index.ts'
import { GAVE_UP, interruptible, runIn, Scope, withinGrace } from '../scope/index.ts'
import type { ToolCall, Wrapper } from './call.ts'
import { denied, failed, fromResult, type Outcome, skipped } from './outcome.ts'
import type { ToolResult } from './tool.ts'

const MAX_ERROR_LENGTH = 1_000

/** The shortest run of characters that counts as a quotation. `JSON.parse` quotes ten. */
const QUOTE_LENGTH = 8

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only observes has no return statement
type Answer<T> = T | undefined | void | Promise<T | undefined | void>

/** Sees each valid call before it starts, one at a time. The signal fires on a stop of any mode. */
export type BeforeToolCall<Context = unknown> = (
  info: { call: ToolCall; context: Context },
  signal: AbortSignal,
) => Answer<{ deny: string }>

/** Sees every call's result, executed or not, and may replace its fields. The signal fires on a forced stop. */
export type AfterToolCall<Context = unknown> = (
  info: { call: ToolCall; status: CallStatus; result: ToolResult; context: Context },
  signal: AbortSignal,
) => Answer<Partial<ToolResult>>

/** The last stage of every call. Never rejects. */
export type Review = (call: ToolCall, outcome: Outcome) => Promise<Outcome>

export function beforeHook<Context>(hook: BeforeToolCall<Context>, context: Context): Wrapper {
  return async ({ callId, name, args, scope }, next) => {
    try {
      const answer = await interruptible(scope, (signal) => hook({ call: { callId, name, args }, context }, signal))
      if (answer === GAVE_UP) return skipped(scope)
      if (answer?.deny !== undefined) return denied(answer.deny)
    } catch (error) {
      return scope.stopped
        ? skipped(scope)
        : failed(`The call did not run, as beforeToolCall threw: ${messageOf(error)}`)
    }
    return next()
  }
}

export function afterHook<Context>(hook: AfterToolCall<Context>, context: Context, run: Scope): Review {
  return async ({ callId, name, args }, outcome) => {
    const { status, content, details, terminate } = outcome
    const result: ToolResult = { content, details, terminate, isError: status !== 'succeeded' }
    const ranToEnd = status === 'succeeded' || status === 'failed'
    const scope = new Scope({ parent: run })
    try {
      const info = { call: { callId, name, args }, status, result, context }
      const answer = runIn(scope, async () => hook(info, scope.signal))
      const changes = await withinGrace(scope, answer)
      if (changes === GAVE_UP) return withheld(outcome, 'a stop cut afterToolCall short')
      if (!changes) return outcome
      const defined = Object.entries(changes).filter(([, value]) => value !== undefined)
      const changed = fromResult({ ...result, ...Object.fromEntries(defined) })
      // No hook can make a call that was cut off or never ran count as done.
      return { ...outcome, ...changed, status: ranToEnd ? changed.status : status }
    } catch (error) {
      const message = messageOf(error).slice(0, MAX_ERROR_LENGTH)
      const unreviewed = quotes(message, contentText(content))
        ? withheld(outcome, 'afterToolCall threw', { error: message })
        : withheld(outcome, `afterToolCall threw: ${message}`)
      return ranToEnd && !scope.forced ? { ...unreviewed, status: 'failed' } : unreviewed
    } finally {
      await scope.close()
    }
  }
}

/** Hides a result that the hook did not finish reviewing, because the hook's job may be to redact it. */
function withheld(outcome: Outcome, why: string, more?: { error: string }): Outcome {
  const { status, content } = outcome
  if (!mayHaveRun(outcome)) return outcome
  const note = `The call ran (status: ${status}), but its output is withheld, as ${why}.`
  return { ...outcome, content: note, details: { unreviewed: content, ...more } }
}

/** Whether an error's message gives away some of the output. */
function quotes(message: string, output: string): boolean {
  const length = Math.min(QUOTE_LENGTH, output.length)
  for (let at = 0; length > 0 && at + length <= message.length; at++) {
    if (output.includes(message.slice(at, at + length))) return true
  }
  return false
}

/** Hides the output so far of a call that will never reach its hook, as after a fork or a crash. */
export function withoutUnreviewed(call: ToolPart): ToolPart {
  const { unreviewed, content, ...rest } = call
  if (!unreviewed || content === '') return call
  return {
    ...rest,
    content: '[Withheld, as afterToolCall did not get to review it.]',
    details: { unreviewed: content },
  }
}

/** The same for a message that was copied while its calls ran. */
export function withoutUnreviewedCalls(message: Message): Message {
  if (!partsOf(message, 'tool').some(({ unreviewed }) => unreviewed)) return message
  return { ...message, parts: message.parts.map((part) => (part.type === 'tool' ? withoutUnreviewed(part) : part)) }
}
