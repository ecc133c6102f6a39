import { z } from 'zod'
import {
  type AnsweredStep,
  BelayError,
  type Content,
  type Json,
  type Message,
  NO_USAGE,
  newId,
  type Part,
  type PlainerForm,
  type PromptInput,
  type ProviderMetadata,
  type ToolPart,
} from '../../messages/index.ts'
import { answersIn, type UIPart } from './answers.ts'
import { withUniqueCallIds } from './call-ids.ts'
import { isDiscarded, marksOf } from './marks.ts'
import { parse } from './parse.ts'
import { checkSecret, unseal } from './seal.ts'
import { HELD } from './shown-calls.ts'

const metadata = z.record(z.string(), z.record(z.string(), z.custom<Json>())).optional()
export const uiMessage = z.object({
  id: z.string().optional(),
  role: z.enum(['user', 'assistant'], 'must be user or assistant. A system prompt belongs to the Agent'),
  metadata: z.unknown().optional(),
  parts: z.array(z.looseObject({ type: z.string() })),
})
const textPart = z.object({ text: z.string(), state: z.string().optional(), providerMetadata: metadata })
const filePart = z.object({
  mediaType: z.string().min(1),
  url: z.string().regex(/^(https?:\/\/|data:[^,]*;base64,)/i, 'must be an http(s) URL, or a data URL in base64'),
  filename: z.string().optional(),
  providerMetadata: metadata,
})
const toolPart = z.object({
  toolCallId: z.string().min(1),
  toolName: z.string().min(1),
  state: z.string(),
  input: z.unknown().optional(),
  output: z.unknown().optional(),
  errorText: z.string().optional(),
  approval: z.object({ approved: z.boolean().optional() }).optional(),
  preliminary: z.boolean().optional(),
  providerExecuted: z.boolean().optional(),
  callProviderMetadata: metadata,
  resultProviderMetadata: metadata,
})
const toolContent = z.union([
  z.string(),
  z
    .array(
      z.discriminatedUnion('type', [
        z.object({ type: z.literal('text'), text: z.string() }),
        z.object({ type: z.literal('image'), mediaType: z.string(), data: z.string() }),
      ]),
    )
    .min(1),
])
const plainerForm = z.object({ model: z.string(), changes: z.array(z.string()), notice: z.string() })
const failure = z.enum(['failed', 'denied', 'aborted', 'skipped', 'abandoned']).catch('failed')

export const NEVER_APPROVED: Outcome = { status: 'skipped', content: 'This call was never approved, and did not run.' }
const NEVER_BEGUN: Outcome = {
  status: 'skipped',
  content: 'This call did not run, as an earlier one was never approved.',
}

export type UIMessage = z.infer<typeof uiMessage>

/**
 * The `messages` that `useChat` posts, as a `history`. Every call in it has a result, wherever a Stop fell. Only calls that the
 * server has sealed with `secret` still wait, and come with the browser's answers.
 * Throws a `BelayError` with the code `invalid-input` for anything else.
 */
export function fromUIMessages(messages: unknown, { secret }: { secret?: string | undefined } = {}): Message[] {
  checkSecret(secret)
  const history = parse(z.array(uiMessage), messages, 'messages').flatMap((message, index, all) => {
    const where = `messages.${index}`
    if (message.role === 'user') return userOf(message, where)
    const steps = stepsOf(message, where)
    const { waiting } = Object(message.metadata)
    if (index < all.length - 1 || typeof waiting !== 'string') return steps
    const step = withCalls(steps.pop(), unseal(waiting, secret, `${where}.metadata.waiting`), where)
    return [...steps, { ...step, answers: answersIn(message.parts, step, where) } satisfies AnsweredStep]
  })
  return withUniqueCallIds(history)
}

/** Puts the sealed calls in place of the browser's copies. They keep their sealed order, as that says which waits for which. */
function withCalls(step: Message | undefined, sealed: ToolPart[], where: string): Message {
  const parts = [...(step?.parts ?? [])]
  const places = sealed.map(({ callId }) => {
    const index = parts.findIndex((part) => part.type === 'tool' && part.callId === callId)
    if (index < 0) throw new BelayError('invalid-input', `${where}: the last step lacks the waiting call ${callId}.`)
    return index
  })
  for (const [rank, index] of places.sort((a, b) => a - b).entries()) parts[index] = sealed[rank] as ToolPart
  return { ...(step as Message), parts }
}

/** The message that the user has just sent, for a session that has the others already. */
export function promptOfUIMessage(given: unknown, where: string): { id?: string; input: PromptInput } {
  const message = parse(uiMessage, given, where)
  if (message.role !== 'user') throw new BelayError('invalid-input', `${where}: the last message must be the user's.`)
  const parts = userOf(message, where).parts.filter((part) => part.type === 'text' || part.type === 'file')
  return { id: message.id, input: parts.map((part) => ({ ...part, providerOptions: part.providerMetadata })) }
}

function userOf({ id = newId('msg'), parts }: UIMessage, where: string): Message {
  const own = parts.flatMap((part, index) =>
    part.type === 'text' || part.type === 'file' ? (toPart(part, `${where}.parts.${index}`) ?? []) : [],
  )
  return { id, role: 'user', createdAt: Date.now(), parts: own }
}

/** A UI message holds a whole turn. Belay has a message for each step. */
function stepsOf(message: UIMessage, where: string): Message[] {
  const steps: { prefix?: string; plainer?: PlainerForm; isUnanswered?: boolean; parts: Part[] }[] = []
  for (const [index, given] of message.parts.entries()) {
    if (given.type === 'step-start' || steps.length === 0) steps.push({ parts: [] })
    const part = isDiscarded(given) || marksOf(given).subAgent ? undefined : toPart(given, `${where}.parts.${index}`)
    const step = steps.at(-1)
    if (!step || !part) continue
    // A held call begins only after every earlier question of its step has an answer.
    if (step.isUnanswered && given.errorText === HELD) Object.assign(part, NEVER_BEGUN)
    step.parts.push(part)
    step.isUnanswered ||= given.state === 'approval-requested'
    step.prefix ??= marksOf(given).prefix
    step.plainer ??= plainerForm.safeParse(marksOf(given).plainer).data
  }
  const { status, cause } = Object(message.metadata)
  const ended = ['completed', 'terminated', 'max-steps', 'waiting'].includes(status) || cause?.source === 'stop-when'
  return steps.flatMap(({ prefix, plainer, parts }, index): Message[] => {
    if (parts.length === 0) return []
    const whole = parts.some(({ type }) => type === 'tool') ? 'tool-calls' : 'stop'
    const reason = ended || index < steps.length - 1 ? whole : 'interrupted'
    const start: Part = { id: newId('prt'), type: 'step-start', prefix, ...(plainer && { plainer }) }
    const finish: Part = { id: newId('prt'), type: 'step-finish', reason, usage: NO_USAGE }
    return [{ id: newId('msg'), role: 'assistant', createdAt: Date.now(), parts: [start, ...parts, finish] }]
  })
}

/** Gives `undefined` for parts that are only displayed, such as sources and data. */
function toPart(part: UIPart, where: string): Part | undefined {
  const { type } = part
  const id = newId('prt')
  if (type === 'text' || type === 'reasoning') {
    const { text, state, providerMetadata } = parse(textPart, part, where)
    const mark = marksOf(part).state
    const interrupted = mark ? mark !== 'whole' : state === 'streaming'
    return { id, type, text, ...(interrupted && { interrupted }), ...unmarked(providerMetadata) }
  }
  if (type === 'file') {
    const { url, providerMetadata, ...file } = parse(filePart, part, where)
    return { id, type, ...file, data: url.replace(/^data:[^,]*,/i, ''), ...unmarked(providerMetadata) }
  }
  if (type !== 'dynamic-tool' && !type.startsWith('tool-')) return undefined
  const call = parse(toolPart, type === 'dynamic-tool' ? part : { ...part, toolName: type.slice(5) }, where)
  const outcome = outcomeOf(call)
  const { toolCallId: callId, toolName: name, input: args = {} } = call
  // A step that has waited ends its turn only if the calls from before the wait asked for that too.
  const vote = call.resultProviderMetadata?.belay?.terminate === true && { terminate: true }
  return (
    outcome && { id, type: 'tool', callId, name, args, ...outcome, ...vote, ...unmarked(call.callProviderMetadata) }
  )
}

type Outcome = Pick<ToolPart, 'status' | 'content' | 'details' | 'providerResult'>

/** The status is never `pending`. A run would execute such a call, which would let a browser choose the calls. */
function outcomeOf(call: z.infer<typeof toolPart>): Outcome | undefined {
  const { state, output, preliminary, resultProviderMetadata } = call
  const markedStatus = resultProviderMetadata?.belay?.status
  const done = state === 'output-available' && !preliminary
  const markedContent = toolContent.safeParse(resultProviderMetadata?.belay?.content).data
  if (state === 'input-streaming' && marksOf(call).state !== 'whole') return undefined
  if (call.providerExecuted) {
    const status = markedStatus === 'failed' ? markedStatus : 'succeeded'
    if (!done && status !== 'failed') return undefined
    const details = done ? output : resultProviderMetadata?.belay?.details
    return { status, content: '', details, providerResult: unmarked(resultProviderMetadata) }
  }
  if (done) return { status: 'succeeded', content: markedContent ?? contentOf(output) }
  if (state === 'output-error' && call.errorText !== HELD)
    return { status: failure.parse(markedStatus), content: call.errorText ?? '' }
  if (state === 'output-denied' || call.approval?.approved === false)
    return { status: 'denied', content: markedContent ?? 'The user refused this call.' }
  if (state === 'approval-requested') return NEVER_APPROVED
  const soFar = typeof output === 'string' && output ? ` Its output so far:\n${output}` : ''
  return { status: 'aborted', content: `This call was interrupted, and may have partly run.${soFar}` }
}

/** The output can be any JSON, if the chat began on another back end. */
export function contentOf(output: unknown): Content {
  return toolContent.safeParse(output).data ?? JSON.stringify(output) ?? ''
}

function unmarked({ belay: _, ...own }: ProviderMetadata = {}): { providerMetadata?: ProviderMetadata } {
  return Object.keys(own).length > 0 ? { providerMetadata: own } : {}
}
