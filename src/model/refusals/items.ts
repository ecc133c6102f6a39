// Names for the things in a request that a change can concern. A name comes from the content alone, since a front end
// that posts its history back gives every message a new id.
import { createHash } from 'node:crypto'
import type {
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ToolResultPart,
} from '@ai-sdk/provider'

export type PromptPart = Exclude<LanguageModelV3Message['content'], string>[number]

/** A file in a message, or an image in a tool's result. */
export interface FileItem {
  mediaType: string
  data: unknown
  filename?: string
}

/** In base64. A longer file could fill a model's context window by itself. */
const MAX_TEXT_SIZE = 400_000

const keys = new WeakMap<object, string>()
const texts = new WeakMap<FileItem, string | undefined>()

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12)
}

function keyOf(value: object): string {
  const key = keys.get(value) ?? digest(JSON.stringify(value))
  keys.set(value, key)
  return key
}

export function messageKey({ content }: LanguageModelV3Message): string {
  return typeof content === 'string' ? digest(content) : keyOf(content)
}

/** It changes with the schema, so that a tool gets another chance once its author has mended it. */
export function toolKey({ name, inputSchema }: LanguageModelV3FunctionTool): string {
  return `${name}:${keyOf(inputSchema)}`
}

export function toolsOf({ tools = [] }: LanguageModelV3CallOptions): LanguageModelV3FunctionTool[] {
  return tools.filter((tool) => tool.type === 'function')
}

export function partsIn({ content }: LanguageModelV3Message): PromptPart[] {
  return typeof content === 'string' ? [] : content
}

export function itemsIn({ output }: LanguageModelV3ToolResultPart): object[] {
  return output.type === 'content' ? output.value : []
}

/** A message's files, each with its key. */
export function filesIn(message: LanguageModelV3Message): Map<FileItem, string> {
  const items = partsIn(message).flatMap((part) => (part.type === 'tool-result' ? itemsIn(part) : [part]))
  const files = items.filter((item): item is FileItem => 'mediaType' in item)
  return new Map(files.map((file, index) => [file, `${messageKey(message)}.${index}`]))
}

export function hasCalls(message: LanguageModelV3Message): boolean {
  return partsIn(message).some(({ type }) => type === 'tool-call')
}

/** Whether the provider has to fetch the file. */
export function isLink({ data }: FileItem): boolean {
  return data instanceof URL || 'url' in Object(data)
}

/** Whether a reply holds reasoning, or the signatures and item ids that tie it to reasoning. */
export function hasReasoning(message: LanguageModelV3Message): boolean {
  return (
    message.role === 'assistant' && message.content.some((part) => part.type === 'reasoning' || part.providerOptions)
  )
}

export function labelOf({ filename, mediaType }: FileItem): string {
  return filename ? `${filename} (${mediaType})` : `a file of type ${mediaType}`
}

/** What a file says, if it holds text. Its bytes decide, since source code comes under all sorts of media types. */
export function textIn(file: FileItem): string | undefined {
  if (!texts.has(file)) texts.set(file, decode(file))
  return texts.get(file)
}

function decode({ mediaType, data }: FileItem): string | undefined {
  const base64: unknown = typeof data === 'string' ? data : Object(data).data
  if (typeof base64 !== 'string' || base64.length > MAX_TEXT_SIZE || /^image\/(?!svg)|\/pdf$/.test(mediaType))
    return undefined
  const text = Buffer.from(base64, 'base64').toString()
  return text.includes('\0') || text.includes('\ufffd') ? undefined : text
}
