import { z } from 'zod'
import { type CallAnswer, type ClientResult, checkAnswer, checkResult, type Message } from '../../messages/index.ts'
import { parse } from './parse.ts'
import { HELD, openCalls } from './shown-calls.ts'

export type UIPart = { type: string; [field: string]: unknown }

const response = z.object({ id: z.string(), approved: z.boolean(), reason: z.string().nullish() })

/**
 * The answers that a UI message has for a waiting step, by request id and in call order. Only the step says what is
 * asked, so nothing else that the browser has written counts.
 */
export function answersIn(
  parts: readonly UIPart[],
  step: Message | undefined,
  where: string,
): Record<string, CallAnswer> {
  const answers = openCalls(step).flatMap(
    ({ id, call: { status, approval, resultRequest } }): [string, CallAnswer][] => {
      const index = parts.findLastIndex(({ toolCallId }) => toolCallId === id)
      const part = parts[index]
      if (!part || status !== 'pending') return []
      if (resultRequest) {
        const result = resultIn(part)
        return result ? [[resultRequest, { result: checkResult(result) }]] : []
      }
      if (!approval || approval.reply || part.state !== 'approval-responded') return []
      const { id: requestId, approved, reason } = parse(response, part.approval, `${where}.parts.${index}.approval`)
      if (requestId !== approval.requestId) return []
      return [[requestId, checkAnswer({ reply: approved ? 'allow' : 'deny', ...(reason && { reason }) })]]
    },
  )
  return Object.fromEntries(answers)
}

/** A value from a client as a call's result. Any but a string goes to the model as JSON. */
export function resultOfValue(value: unknown = null): ClientResult {
  return typeof value === 'string' ? { content: value } : { content: JSON.stringify(value), details: value }
}

function resultIn({ state, output, preliminary, errorText }: UIPart): ClientResult | undefined {
  if (state === 'output-available' && !preliminary) return resultOfValue(output)
  return state === 'output-error' && errorText !== HELD
    ? { content: String(errorText ?? ''), isError: true }
    : undefined
}
