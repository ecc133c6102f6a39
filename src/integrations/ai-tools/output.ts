import type { ToolResult } from '../../executor/index.ts'
import { type ContentPart, leftOut, mediaPart } from '../foreign/index.ts'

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

function partOf({ type, text, data, mediaType, url }: OutputItem): ContentPart {
  if (text !== undefined) return { type: 'text', text }
  if (typeof data === 'string' && mediaType) return mediaPart(mediaType, data)
  return url ? { type: 'text', text: url } : leftOut(`a ${type} part`, 'a result holds only text and images')
}
