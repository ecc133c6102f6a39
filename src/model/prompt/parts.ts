import type {
  JSONValue,
  LanguageModelV3FilePart,
  LanguageModelV3TextPart,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultOutput,
  LanguageModelV3ToolResultPart,
} from '@ai-sdk/provider'
import { contentText, type FilePart, type ImageContent, type ToolPart } from '../../messages/index.ts'
import { isTooDeep } from '../arguments.ts'

/** How a model wants its files. */
export interface Format {
  version: 'v3' | 'v4'
  /** Chat Completions has no place for an image in a tool's result. */
  textOnlyResults: boolean
}

type OutputItem = Extract<LanguageModelV3ToolResultOutput, { type: 'content' }>['value'][number]

export function isBlank(text: string): boolean {
  return !/\S/.test(text)
}

/** A cut can fall inside a surrogate pair, and providers refuse the half that is left. */
export function textPart(text: string): LanguageModelV3TextPart {
  return { type: 'text', text: text.toWellFormed() }
}

export function filePart(file: FilePart | ImageContent, { version }: Format): LanguageModelV3FilePart {
  const url = /^https?:\/\//i.test(file.data) ? new URL(file.data) : undefined
  // v4 differs from v3 only in its files, so v3's types stand for both.
  const tagged: unknown = url ? { type: 'url', url } : { type: 'data', data: file.data }
  const data = version === 'v4' ? (tagged as LanguageModelV3FilePart['data']) : (url ?? file.data)
  return { type: 'file', data, mediaType: file.mediaType, ...('filename' in file && { filename: file.filename }) }
}

export function callPart(call: ToolPart): LanguageModelV3ToolCallPart {
  return {
    type: 'tool-call',
    toolCallId: call.callId,
    toolName: nameOf(call),
    input: inputOf(call.args),
    ...(call.providerResult && { providerExecuted: true }),
    providerOptions: call.providerMetadata,
  }
}

/** A model can invent a name that its provider refuses to take back, such as `multi_tool_use.parallel`. */
function nameOf({ name, providerResult }: ToolPart): string {
  return providerResult ? name : name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed'
}

/** Providers take only an object. The call's result says what was wrong with anything else. */
function inputOf(args: unknown): unknown {
  if (typeof args !== 'object' || args === null || Array.isArray(args) || isTooDeep(args)) return {}
  const json = JSON.stringify(args)
  // A reviver is slow, and only half of a surrogate pair, which JSON writes as an escape, needs one.
  if (!json.includes('\\ud')) return JSON.parse(json)
  return JSON.parse(json, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value))
}

export function resultPart(call: ToolPart, format: Format): LanguageModelV3ToolResultPart {
  return {
    type: 'tool-result',
    toolCallId: call.callId,
    toolName: nameOf(call),
    output: outputOf(call, format),
    providerOptions: call.providerResult?.providerMetadata,
  }
}

function outputOf(call: ToolPart, format: Format): LanguageModelV3ToolResultOutput {
  const { status, content } = call
  if (call.providerResult) {
    return { type: status === 'succeeded' ? 'json' : 'error-json', value: call.details as JSONValue }
  }
  const text = contentText(content).toWellFormed()
  if (status !== 'succeeded') return { type: 'error-text', value: errorText(status, text) }
  if (typeof content === 'string' || format.textOnlyResults || imagesOf(call).length === 0) {
    return { type: 'text', value: isBlank(text) ? '(no output)' : text }
  }
  const value = content
    .filter((item) => item.type === 'image' || !isBlank(item.text))
    .map((item) => (item.type === 'image' ? imageItem(item, format) : textPart(item.text)))
  return { type: 'content', value }
}

function errorText(status: ToolPart['status'], text: string): string {
  if (status === 'pending') return 'This call was never started.'
  if (status !== 'running') return isBlank(text) ? `The call ended with status "${status}" and no output.` : text
  const interrupted = 'This call was interrupted, and may have partly run.'
  return isBlank(text) ? interrupted : `${interrupted} Its output so far:\n${text}`
}

function imageItem(image: ImageContent, format: Format): OutputItem {
  if (format.version === 'v4') return filePart(image, format) as unknown as OutputItem
  return { type: 'image-data', data: image.data, mediaType: image.mediaType }
}

/** A result's images as the user's content, for a model that cannot take them in the result. */
export function movedImages(call: ToolPart, format: Format): (LanguageModelV3TextPart | LanguageModelV3FilePart)[] {
  const images = format.textOnlyResults && call.status === 'succeeded' ? imagesOf(call) : []
  if (images.length === 0) return []
  const label = textPart(`Images from the result of ${call.name} (${call.callId}):`)
  return [label, ...images.map((image) => filePart(image, format))]
}

function imagesOf({ content }: ToolPart): ImageContent[] {
  return typeof content === 'string' ? [] : content.filter((item) => item.type === 'image')
}
