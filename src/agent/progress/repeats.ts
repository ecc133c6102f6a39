import { isDeepStrictEqual } from 'node:util'
import { BelayError, partsOf, syntheticMessage, type ToolPart } from '../../messages/index.ts'
import type { Settings } from '../options.ts'
import type { Turn } from '../turn.ts'

/** How many steps a call is compared with, and so the longest cycle that is noticed. */
const RECENT_STEPS = 8

/** A call that succeeds may be waiting for something, so one that fails is warned about sooner. */
const FAILURES_BEFORE_WARNING = 4

/** Durations and times of day. */
const TIMES = /\b\d{1,9}(\.\d{1,9})? ?(ms|s|sec|seconds)\b|\b\d\d:\d\d:\d\d(\.\d{1,9})?/g

/**
 * Watches for a model that goes round in circles. A step is a repeat if each of its calls was made in a recent step,
 * with the same arguments and the same result. The model is warned once, and `maxRepeats` in a row end the run.
 */
export function watchRepeats(
  turn: Pick<Turn, 'messages' | 'emit'>,
  { maxRepeats, mayRepeatSuccesses }: Pick<Settings<unknown>, 'maxRepeats' | 'mayRepeatSuccesses'>,
): () => BelayError | undefined {
  const recent: ToolPart[][] = []
  let repeats = 0
  let warned = false

  return () => {
    const step = turn.messages.at(-1)
    if (!step || maxRepeats === Number.POSITIVE_INFINITY) return undefined
    const calls = partsOf(step, 'tool')
    // A person who steers may have asked for just this.
    const repeated = !turn.messages.at(-2)?.steered && calls.every((call) => recent.some((old) => has(old, call)))
    if (recent.push(calls) > RECENT_STEPS) recent.shift()
    repeats = repeated ? repeats + 1 : 0
    warned &&= repeated
    if (!repeated) return undefined

    const cycle = recent.slice(-repeats).flat()
    const failing = cycle.some(({ status }) => status === 'failed')
    if (mayRepeatSuccesses && !failing) return undefined
    const names = [...new Set(cycle.map(({ name }) => name))].join(', ')
    const what = `repeated calls to ${names} for ${repeats} steps, with the same results`
    if (repeats >= maxRepeats) {
      const advice = 'Tell it what to do instead. If it is meant to wait like this, raise maxRepeats (--max-repeats).'
      return new BelayError('repeated-calls', `The model ${what}, so the turn was ended. ${advice}`)
    }
    const patience = Math.min(Math.floor(maxRepeats / 2), failing ? FAILURES_BEFORE_WARNING : maxRepeats)
    if (warned || repeats < patience) return undefined
    warned = true
    const warning = `You have ${what}. Try another way, or stop and say what is blocking you. If you go on repeating them, your turn will be ended.`
    turn.emit({ type: 'message', message: syntheticMessage(warning) })
    turn.emit({ type: 'notice', code: 'repeated-calls', message: `The model has ${what}, and was told to stop.` })
    return undefined
  }
}

function has(calls: readonly ToolPart[], call: ToolPart): boolean {
  return calls.some(
    (old) =>
      old.name === call.name &&
      isDeepStrictEqual(old.args, call.args) &&
      isDeepStrictEqual(resultOf(old), resultOf(call)),
  )
}

/** A test that fails in the same way takes a different time in each run. */
function resultOf({ status, content }: ToolPart): ToolPart['content'] {
  return status === 'failed' && typeof content === 'string' ? content.replace(TIMES, '') : content
}
