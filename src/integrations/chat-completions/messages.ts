// The AI SDK's prompt, as the messages of a request.

import {
  type LanguageModelV3FilePart,
  type LanguageModelV3Message,
  type LanguageModelV3ToolResultOutput,
  UnsupportedFunctionalityError,
} from '@ai-sdk/provider'
import { echoOf } from './echo.ts'

type ContentOf<Role> = Extract<LanguageModelV3Message, { role: Role }>['content']
type Item = { type: string; text?: string } & Record<string, unknown>

export interface MessageStyle {
  model: string
  /** Whether each message with calls has a `reasoning_content`, even one whose reasoning is not there to send. */
  needsReasoning: boolean
}

const AUDIO_FORMATS: Record<string, string> = { 'audio/wav': 'wav', 'audio/mp3': 'mp3', 'audio/mpeg': 'mp3' }

export function wireMessagesOf(message: LanguageModelV3Message, style: MessageStyle): object[] {
  switch (message.role) {
    case 'system':
      return [{ role: 'system', content: message.content }]
    case 'user':
      return [{ role: 'user', content: userContent(message.content) }]
    case 'assistant':
      return [assistantMessage(message.content, style)]
    case 'tool':
      return message.content.flatMap((part) =>
        part.type === 'tool-result'
          ? { role: 'tool', tool_call_id: part.toolCallId, content: textOf(part.output) }
          : [],
      )
  }
}

/** Text alone goes as one string, since many servers take nothing else. */
function userContent(parts: ContentOf<'user'>): string | Item[] {
  const items = parts.map((part): Item => (part.type === 'text' ? { type: 'text', text: part.text } : fileItem(part)))
  return items.every(({ type }) => type === 'text') ? items.map(({ text }) => text).join('\n\n') : items
}

function fileItem({ data, mediaType, filename = 'document.pdf' }: LanguageModelV3FilePart): Item {
  const isImage = mediaType.startsWith('image/')
  if (data instanceof URL) {
    if (isImage) return { type: 'image_url', image_url: { url: data.href } }
    throw new UnsupportedFunctionalityError({ functionality: `a file of the type ${mediaType} as a URL` })
  }
  const base64 = typeof data === 'string' ? data : Buffer.from(data).toString('base64')
  const url = `data:${mediaType === 'image/*' ? 'image/jpeg' : mediaType};base64,${base64}`
  if (isImage) return { type: 'image_url', image_url: { url } }
  if (mediaType === 'application/pdf') return { type: 'file', file: { filename, file_data: url } }
  if (mediaType.startsWith('text/')) return { type: 'text', text: Buffer.from(base64, 'base64').toString() }
  const format = AUDIO_FORMATS[mediaType]
  if (format) return { type: 'input_audio', input_audio: { data: base64, format } }
  throw new UnsupportedFunctionalityError({ functionality: `a file of the type ${mediaType}` })
}

function assistantMessage(parts: ContentOf<'assistant'>, { model, needsReasoning }: MessageStyle): object {
  const message: Record<string, unknown> = { role: 'assistant' }
  const calls: object[] = []
  const thoughts = { reasoning_content: '', reasoning: '', content: '' }
  let text = ''
  for (const part of parts) {
    const echo = echoOf(model, part.providerOptions)
    if (part.type === 'text') {
      text += part.text
      message.extra_content ??= echo?.extra
    } else if (part.type === 'tool-call') {
      const call = { name: part.toolName, arguments: JSON.stringify(part.input) }
      calls.push({ id: part.toolCallId, type: 'function', function: call, extra_content: echo?.extra })
    } else if (part.type === 'reasoning') {
      // Reasoning that was stored with no note of its field goes only to a server that asks for it.
      const field = echo?.field ?? (needsReasoning ? 'reasoning_content' : undefined)
      if (field) thoughts[field] += part.text
      message.reasoning_details = echo?.details ?? message.reasoning_details
    }
  }
  const thinking = thoughts.content && { type: 'thinking', thinking: [{ type: 'text', text: thoughts.content }] }
  message.content = thinking
    ? [thinking, ...(text ? [{ type: 'text', text }] : [])]
    : text || (calls.length > 0 ? null : '')
  // Some servers take an empty string for a missing field.
  message.reasoning_content = thoughts.reasoning_content || (needsReasoning && calls.length > 0 ? ' ' : undefined)
  message.reasoning = (!message.reasoning_details && thoughts.reasoning) || undefined
  if (calls.length > 0) message.tool_calls = calls
  return message
}

function textOf(output: LanguageModelV3ToolResultOutput): string {
  switch (output.type) {
    case 'text':
    case 'error-text':
      return output.value
    case 'execution-denied':
      return output.reason ?? 'The call was denied.'
    case 'content':
      return output.value.map((item) => (item.type === 'text' ? item.text : '(a file that cannot be shown)')).join('\n')
    default:
      return JSON.stringify(output.value)
  }
}
