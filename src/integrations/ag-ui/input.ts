import { z } from 'zod'
import {
  BelayError,
  type CallAnswer,
  checkAnswer,
  type Message,
  type PromptInput,
  waitingCalls,
} from '../../messages/index.ts'
import { resultOfValue } from '../ui/index.ts'

/** The part of AG-UI's `RunAgentInput` that Belay reads. */
export const agUiInput = z.object({
  threadId: z.string(),
  runId: z.string(),
  messages: z.array(z.looseObject({ id: z.string(), role: z.string() })).min(1),
  resume: z
    .array(
      z.object({ interruptId: z.string(), status: z.enum(['resolved', 'cancelled']), payload: z.unknown().optional() }),
    )
    .optional(),
})

export type AgUiInput = z.infer<typeof agUiInput>

const source = z.discriminatedUnion('type', [
  z.object({ type: z.literal('data'), value: z.string(), mimeType: z.string() }),
  z.object({ type: z.literal('url'), value: z.url({ protocol: /^https?$/ }), mimeType: z.string().optional() }),
])
const parts = z.array(
  z.discriminatedUnion('type', [
    z.object({ type: z.literal('text'), text: z.string() }),
    z.object({ type: z.enum(['image', 'audio', 'video', 'document']), source }),
  ]),
)

const approval = z.object({ approved: z.boolean(), reason: z.string().optional() })

/** The answers in `resume` to what a turn still asks, by request id and in call order. */
export function answersOfAgUi({ resume = [] }: AgUiInput, turn: readonly Message[]): Record<string, CallAnswer> {
  const answers = waitingCalls(turn).flatMap(({ requestId, waitsFor }): [string, CallAnswer][] => {
    const index = resume.findIndex(({ interruptId }) => interruptId === requestId)
    const entry = resume[index]
    if (!entry) return []
    const isCancelled = entry.status === 'cancelled'
    if (waitsFor === 'result') {
      const result = isCancelled
        ? { content: 'The user cancelled this call.', isError: true }
        : resultOfValue(entry.payload)
      return [[requestId, { result }]]
    }
    const { data } = approval.safeParse(isCancelled ? { approved: false } : entry.payload)
    if (!data)
      throw new BelayError('invalid-input', `body.resume.${index}.payload: an approval is { approved, reason }.`)
    return [[requestId, checkAnswer({ reply: data.approved ? 'allow' : 'deny', reason: data.reason })]]
  })
  return Object.fromEntries(answers)
}

/** The message that the user has just sent, for a session that has the others already. */
export function promptOfAgUiMessage({ messages }: AgUiInput): { id: string; input: PromptInput } {
  const where = `body.messages.${messages.length - 1}`
  const last = messages.at(-1)
  if (last?.role !== 'user') throw new BelayError('invalid-input', `${where}: the last message must be the user's.`)
  if (typeof last.content === 'string') return { id: last.id, input: last.content }

  const { data, error } = parts.safeParse(last.content)
  if (!data) {
    const { path = [], message } = error.issues[0] ?? {}
    throw new BelayError('invalid-input', `${[where, 'content', ...path].join('.')}: ${message}.`)
  }
  const input = data.map((part) => {
    if (part.type === 'text') return part
    const { value, mimeType = part.type === 'document' ? 'application/pdf' : `${part.type}/*` } = part.source
    return { type: 'file', mediaType: mimeType, data: value } as const
  })
  return { id: last.id, input }
}
