import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  LanguageModelV3TextPart,
  LanguageModelV3ToolResultPart,
} from '@ai-sdk/provider'
import { textPart } from '../prompt/parts.ts'
import { basicSchema } from '../schemas/basic.ts'
import type { Schema } from '../schemas/walk.ts'
import {
  digest,
  type FileItem,
  filesIn,
  hasCalls,
  hasReasoning,
  itemsIn,
  labelOf,
  messageKey,
  type PromptPart,
  partsIn,
  textIn,
  toolKey,
  toolsOf,
} from './items.ts'

/** One way in which a request is made plainer. Sessions store these, so none may be renamed. */
export type Change =
  | 'roles'
  | 'system'
  | 'call-ids'
  | 'cache'
  | 'reasoning'
  | 'calls'
  | `${'reasoning' | 'calls' | 'text' | 'file' | 'schema' | 'tool'}:${string}`

export type Form = ReadonlySet<Change>

type Call = LanguageModelV3CallOptions

const NO_REPLY: LanguageModelV3Message = { role: 'assistant', content: [textPart('(No reply was given.)')] }
const NO_PROMPT: LanguageModelV3Message = { role: 'user', content: [textPart('Continue.')] }

/** Each message as it was last rewritten, so that a step rewrites only the new ones. */
const rewritten = new WeakMap<LanguageModelV3Message, { form: Form; result: LanguageModelV3Message }>()

/** A request in a plainer form. No message's form depends on later ones, so each request still begins with the last. */
export function inForm(call: Call, form: Form): Call {
  if (form.size === 0) return call
  let prompt = call.prompt.map((message, index) => {
    const known = rewritten.get(message)
    const result = known?.form === form ? known.result : rewrite(message, call.prompt[index - 1], form)
    rewritten.set(message, { form, result })
    return result
  })
  const leftOut = toolsOf(call).filter((tool) => form.has(`tool:${toolKey(tool)}`))
  const tools = (call.tools ?? [])
    .filter((tool) => tool.type === 'provider' || !leftOut.includes(tool))
    .map((tool) => (tool.type === 'function' && form.has(`schema:${toolKey(tool)}`) ? withBasicSchema(tool) : tool))
  if (leftOut.length > 0)
    prompt = withNote(prompt, placeholder(`the tools ${leftOut.map(({ name }) => name).join(', ')}`))
  if (form.has('system')) prompt = withoutSystemRole(prompt)
  if (form.has('roles')) prompt = prompt.flatMap((message, index) => [...fillerAt(prompt, index), message])

  const { tools: _, toolChoice, ...rest } = form.has('cache') ? withoutCacheControl(call) : call
  return { ...rest, prompt, ...(tools.length > 0 && { tools, toolChoice }) }
}

/** What must stand before a message for roles to alternate. Joining two messages instead would change one that was sent. */
export function fillerAt(prompt: LanguageModelV3Prompt, index: number): LanguageModelV3Message[] {
  const before = prompt[index - 1]?.role ?? 'system'
  const role = prompt[index]?.role
  if (role === 'user' && (before === 'user' || before === 'tool')) return [NO_REPLY]
  return role === 'assistant' && before === 'system' ? [NO_PROMPT] : []
}

function rewrite(
  message: LanguageModelV3Message,
  before: LanguageModelV3Message | undefined,
  form: Form,
): LanguageModelV3Message {
  const providerOptions = form.has('cache') ? undefined : message.providerOptions
  if (message.role === 'system') return { ...message, providerOptions }
  const files = filesIn(message)
  let parts = partsIn(message).map((part) => withFiles(part, files, form))
  const reply = message.role === 'tool' ? before : message
  const callsAsText = reply && hasCalls(reply) && (form.has('calls') || form.has(`calls:${messageKey(reply)}`))
  if (hasReasoning(message) && (callsAsText || form.has('reasoning') || form.has(`reasoning:${messageKey(message)}`))) {
    parts = withoutReasoning(parts)
  }
  if (callsAsText) parts = parts.flatMap(asText)
  if (form.has('call-ids')) parts = parts.map(withShortId)
  const role = callsAsText && message.role === 'tool' ? 'user' : message.role
  return parts.length > 0 ? ({ role, content: parts, providerOptions } as LanguageModelV3Message) : NO_REPLY
}

function withFiles(part: PromptPart, files: Map<object, string>, form: Form): PromptPart {
  const replace = <Item extends object>(item: Item): Item | LanguageModelV3TextPart => {
    const key = files.get(item)
    const file = item as FileItem
    if (key && form.has(`file:${key}`)) return textPart(placeholder(labelOf(file)))
    return key && form.has(`text:${key}`) ? textPart(`[The text of ${labelOf(file)}:]\n${textIn(file)}`) : item
  }
  if (part.type !== 'tool-result' || part.output.type !== 'content') return replace(part)
  const value = part.output.value.map(replace)
  const lines = value.flatMap((item) => (item.type === 'text' ? item.text : []))
  // A server that takes no images may take no list either.
  return {
    ...part,
    output: lines.length < value.length ? { type: 'content', value } : { type: 'text', value: lines.join('\n') },
  }
}

function placeholder(what: string): string {
  return `[Left out, as the provider refused the request: ${what}.]`
}

/** The calls that a provider ran itself are tied to its reasoning, and go with it. */
function withoutReasoning(parts: PromptPart[]): PromptPart[] {
  return parts
    .filter((part) => part.type !== 'reasoning' && part.type !== 'tool-result' && !('providerExecuted' in part))
    .map((part) => ({ ...part, providerOptions: undefined }))
}

function asText(part: PromptPart): PromptPart[] {
  if (part.type === 'tool-call') return [textPart(`[I called ${part.toolName} with ${JSON.stringify(part.input)}]\n`)]
  return part.type === 'tool-result' ? resultAsText(part) : [part]
}

function resultAsText(result: LanguageModelV3ToolResultPart): PromptPart[] {
  const { toolName, output } = result
  const heading = `[The ${output.type.startsWith('error') ? 'error' : 'result'} of ${toolName}:]\n`
  if (output.type === 'content') {
    const items = itemsIn(result).map((item) => ('mediaType' in item ? { ...item, type: 'file' } : item))
    return [textPart(heading), ...(items as PromptPart[])]
  }
  const value = 'value' in output ? output.value : ''
  return [textPart(`${heading}${typeof value === 'string' ? value : JSON.stringify(value)}\n`)]
}

/** Nine letters and digits are the strictest rule for ids, which older Mistral models have. */
function withShortId(part: PromptPart): PromptPart {
  return 'toolCallId' in part && !hasShortId(part) ? { ...part, toolCallId: digest(part.toolCallId).slice(0, 9) } : part
}

export function hasShortId({ toolCallId }: { toolCallId: string }): boolean {
  return /^[a-z\d]{9}$/i.test(toolCallId)
}

function withBasicSchema(tool: LanguageModelV3FunctionTool): LanguageModelV3FunctionTool {
  return { ...tool, inputSchema: basicSchema(tool.inputSchema as Schema) }
}

function withNote(prompt: LanguageModelV3Prompt, note: string): LanguageModelV3Prompt {
  const [first] = prompt
  if (first?.role !== 'system') return [{ role: 'system', content: note }, ...prompt]
  return prompt.with(0, { ...first, content: `${first.content}\n\n${note}` })
}

function withoutSystemRole(prompt: LanguageModelV3Prompt): LanguageModelV3Prompt {
  const [system, first, ...rest] = prompt
  if (system?.role !== 'system') return prompt
  const text = textPart(`${system.content}\n\n`)
  if (first?.role !== 'user') return prompt.with(0, { role: 'user', content: [text] })
  return [{ ...first, content: [text, ...first.content] }, ...rest]
}

function withoutCacheControl(call: Call): Call {
  const { cacheControl: _, ...anthropic } = call.providerOptions?.anthropic ?? {}
  return { ...call, providerOptions: { ...call.providerOptions, anthropic } }
}
