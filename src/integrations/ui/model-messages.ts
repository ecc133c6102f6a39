import { z } from 'zod'
import {
  BelayError,
  type Content,
  type FilePart,
  type Json,
  type Message,
  NO_USAGE,
  newId,
  type Part,
  type ProviderMetadata,
  type ToolPart,
} from '../../messages/index.ts'
import { withUniqueCallIds } from './call-ids.ts'
import { NEVER_APPROVED } from './history.ts'
import { parse } from './parse.ts'

const providerOptions = z.record(z.string(), z.record(z.string(), z.custom<Json>())).optional()
const fileData = z.union(
  [z.string().min(1), z.instanceof(Uint8Array), z.instanceof(ArrayBuffer), z.instanceof(URL)],
  'must be bytes, base64 or an http(s) URL. JSON does not keep bytes, so store them as base64',
)
const outputItem = z.object({
  type: z.string(),
  text: z.string().optional(),
  data: z.unknown().optional(),
  url: z.string().optional(),
  mediaType: z.string().optional(),
})
const output = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text', 'error-text']), value: z.string() }),
  z.object({ type: z.enum(['json', 'error-json']), value: z.unknown().optional() }),
  z.object({ type: z.literal('execution-denied'), reason: z.string().optional() }),
  z.object({ type: z.literal('content'), value: z.array(outputItem) }),
])
const modelPart = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text', 'reasoning']), text: z.string(), providerOptions }),
  z.object({ type: z.literal('image'), image: fileData, mediaType: z.string().optional(), providerOptions }),
  z.object({
    type: z.literal('file'),
    data: fileData,
    mediaType: z.string().min(1),
    filename: z.string().optional(),
    providerOptions,
  }),
  z.object({
    type: z.literal('tool-call'),
    toolCallId: z.string(),
    toolName: z.string().min(1),
    input: z.unknown().optional(),
    providerExecuted: z.boolean().optional(),
    providerOptions,
  }),
  z.object({ type: z.literal('tool-result'), toolCallId: z.string(), output, providerOptions }),
  z.object({ type: z.literal('tool-approval-request'), approvalId: z.string(), toolCallId: z.string() }),
  z.object({
    type: z.literal('tool-approval-response'),
    approvalId: z.string(),
    approved: z.boolean(),
    reason: z.string().optional(),
  }),
])
const modelMessage = z.object({
  role: z.enum(['user', 'assistant', 'tool'], 'must be user, assistant or tool. A system prompt belongs to the Agent'),
  content: z.preprocess((text) => (typeof text === 'string' ? [{ type: 'text', text }] : text), z.array(modelPart)),
  providerOptions,
})

type ModelMessage = z.infer<typeof modelMessage>
type ModelPart = z.infer<typeof modelPart>
type Outcome = Pick<ToolPart, 'status' | 'content' | 'details'>

const ALLOWED: Record<ModelMessage['role'], ModelPart['type'][]> = {
  user: ['text', 'image', 'file'],
  assistant: ['text', 'reasoning', 'file', 'tool-call', 'tool-result', 'tool-approval-request'],
  tool: ['tool-result', 'tool-approval-response'],
}

/** The status is never `pending`, as a run would execute such a call. */
const UNANSWERED: Outcome = { status: 'aborted', content: 'This call was interrupted, and may have partly run.' }

/**
 * The AI SDK's `ModelMessage`s, such as stored `response.messages`, as a `history`. A call without a result is never run.
 * Throws a `BelayError` with the code `invalid-input` for a system message or a malformed one.
 *
 * @example
 * const run = agent.run('And tomorrow?', { history: fromModelMessages(messages) })
 */
export function fromModelMessages(messages: unknown): Message[] {
  const reader = new Reader()
  const given = parse(z.array(modelMessage), messages, 'messages')
  return withUniqueCallIds(given.flatMap((message, index) => reader.read(message, `messages.${index}`)))
}

/** The AI SDK has results in later messages. Here each is written into the part of its call. */
class Reader {
  /** By id, the calls of the last message that used it. Each result takes one, except the last, which stays. */
  readonly #calls = new Map<string, ToolPart[]>()
  readonly #idsOfMessage = new Set<string>()
  readonly #approvals = new Map<string, ToolPart | undefined>()

  read({ role, content, providerOptions }: ModelMessage, where: string): Message[] {
    this.#idsOfMessage.clear()
    const parts = content.flatMap((part, index) => {
      const at = `${where}.content.${index}`
      if (!ALLOWED[role].includes(part.type)) throw invalid(`${at}: a ${role} message cannot have a ${part.type} part.`)
      return this.#part(part, at) ?? []
    })
    const last = parts.at(-1)
    if (role === 'tool' || !last) return []
    // Only parts have options here. Providers apply those of a message, such as a cache mark, to its last part.
    for (const [provider, fields] of Object.entries(providerOptions ?? {}))
      last.providerMetadata = {
        ...last.providerMetadata,
        [provider]: { ...fields, ...last.providerMetadata?.[provider] },
      }
    const message = { id: newId('msg'), role, createdAt: Date.now() }
    if (role === 'user') return [{ ...message, parts }]
    const reason = parts.some((part) => part.type === 'tool' && !part.providerResult) ? 'tool-calls' : 'stop'
    const finish: Part = { id: newId('prt'), type: 'step-finish', reason, usage: NO_USAGE }
    return [{ ...message, parts: [{ id: newId('prt'), type: 'step-start' }, ...parts, finish] }]
  }

  #part(part: ModelPart, where: string): Extract<Part, { type: 'text' | 'reasoning' | 'file' | 'tool' }> | undefined {
    const id = newId('prt')
    switch (part.type) {
      case 'text':
      case 'reasoning':
        return { id, type: part.type, text: part.text, ...metadataOf(part) }
      case 'image': {
        const file = fileOf(part.image, part.mediaType || 'image/*', where)
        return { id, ...file, mediaType: imageTypeOf(file.data) ?? file.mediaType, ...metadataOf(part) }
      }
      case 'file': {
        const { data, mediaType, filename } = part
        return { id, ...fileOf(data, mediaType, where), ...(filename && { filename }), ...metadataOf(part) }
      }
      case 'tool-call': {
        const { toolCallId: callId, toolName: name, input: args = {}, providerExecuted } = part
        const call: ToolPart = { id, type: 'tool', callId, name, args, ...UNANSWERED, ...metadataOf(part) }
        if (providerExecuted) call.providerResult = {}
        if (!this.#idsOfMessage.has(callId)) this.#calls.set(callId, [])
        this.#idsOfMessage.add(callId)
        this.#calls.get(callId)?.push(call)
        return call
      }
      case 'tool-result': {
        const calls = this.#calls.get(part.toolCallId) ?? []
        const call = calls.length > 1 ? calls.shift() : calls[0]
        if (!call) throw invalid(`${where}: no call before this result has the id ${part.toolCallId}.`)
        Object.assign(call, outcomeOf(part.output))
        return undefined
      }
      case 'tool-approval-request': {
        const call = this.#calls.get(part.toolCallId)?.at(-1)
        this.#approvals.set(part.approvalId, call)
        if (call?.status === UNANSWERED.status) Object.assign(call, NEVER_APPROVED)
        return undefined
      }
      case 'tool-approval-response': {
        const call = this.#approvals.get(part.approvalId)
        if (call?.status === NEVER_APPROVED.status)
          Object.assign(call, part.approved ? UNANSWERED : refusal(part.reason))
        return undefined
      }
    }
  }
}

function outcomeOf(given: z.infer<typeof output>): Outcome {
  const status = given.type.startsWith('error') ? 'failed' : 'succeeded'
  switch (given.type) {
    case 'execution-denied':
      return refusal(given.reason)
    case 'content':
      return { status, content: given.value.map(itemOf) }
    case 'json':
    case 'error-json':
      return { status, content: JSON.stringify(given.value ?? null), details: given.value ?? null }
    default:
      return { status, content: given.value }
  }
}

function refusal(reason: string | undefined): Outcome {
  return { status: 'denied', content: reason ? `The user refused this call: ${reason}` : 'The user refused this call.' }
}

function itemOf({ type, text, data, url, mediaType }: z.infer<typeof outputItem>): Exclude<Content, string>[number] {
  if (typeof data === 'string' && mediaType?.startsWith('image/')) return { type: 'image', mediaType, data }
  const note = `[Left out: ${mediaType ?? `a ${type} part`}, as a result holds only text and images.]`
  return { type: 'text', text: text ?? url ?? note }
}

/** How the base64 of each kind of image begins. The AI SDK goes by that, so a stored image's type may be absent or wrong. */
const IMAGE_STARTS = { iVBOR: 'image/png', '/9j/': 'image/jpeg', R0lG: 'image/gif', UklGR: 'image/webp' }

function imageTypeOf(data: string): string | undefined {
  return Object.entries(IMAGE_STARTS).find(([start]) => data.startsWith(start))?.[1]
}

function fileOf(given: z.infer<typeof fileData>, mediaType: string, where: string): Omit<FilePart, 'id'> {
  const text =
    typeof given === 'string' || given instanceof URL
      ? String(given)
      : Buffer.from(new Uint8Array(given)).toString('base64')
  const [head = '', typeInUrl] = /^data:([^;,]*)[^,]*;base64,/i.exec(text) ?? []
  const data = text.slice(head.length)
  if (!/^(https?:\/\/\S+|[\w+/\r\n-]+[=\r\n]*)$/i.test(data))
    throw invalid(`${where}: the data must be bytes, base64 or an http(s) URL.`)
  return { type: 'file', mediaType: typeInUrl || mediaType, data }
}

function metadataOf({ providerOptions }: { providerOptions?: ProviderMetadata }): {
  providerMetadata?: ProviderMetadata
} {
  return providerOptions ? { providerMetadata: providerOptions } : {}
}

function invalid(message: string): BelayError {
  return new BelayError('invalid-input', message)
}
