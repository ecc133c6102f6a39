import type { ToolResult } from '../../executor/index.ts'
import { type ContentPart, leftOut, mediaPart } from '../media.ts'

interface OutputItem {
  type: string
  text?: string
  data?: unknown
  mediaType?: string
  url?: string
}

/** What `toModelOutput` returns. */
export type ModelOutput =
  | { type: 'text' | 'json' | 'error-text' | 'error-json'; value: unknown }
  | { type: 'execution-denied'; reason?: string }
  | { type: 'content'; value: OutputItem[] }

export function resultOf(output: ModelOutput): ToolResult {
  if (output.type === 'content') return { content: output.value.map(partOf) }
  if (output.type === 'execution-denied') return { content: output.reason ?? 'The tool refused.', isError: true }
  const { type, value } = output
  const content = type.endsWith('text') ? String(value) : JSON.stringify(value ?? null)
  return { content, isError: type.startsWith('error') }
}

function partOf(item: OutputItem): ContentPart {
  // AI SDK 7 puts a file's data, URL or text one level down.
  const { text, data, url } = item.type === 'file' ? Object(item.data) : item
  const { type, mediaType } = item
  if (text !== undefined) return { type: 'text', text }
  if (data !== undefined && mediaType) {
    const base64 = typeof data === 'string' ? data : Buffer.from(data).toString('base64')
    return mediaPart(mediaType === 'image' ? 'image/*' : mediaType, base64)
  }
  return url ? { type: 'text', text: String(url) } : leftOut(`a ${type} part`, 'a result holds only text and images')
}
