import { isDeepStrictEqual } from 'node:util'
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client'
import type { ToolResult } from '../../executor/index.ts'
import { type ContentPart, mediaPart } from '../media.ts'

export function resultOf({ content, structuredContent: details, isError }: CallToolResult): ToolResult {
  const parts = content.map(partOf)
  // The protocol asks servers to repeat structured content as text, but many send only a summary.
  if (details !== undefined && !parts.some((part) => part.type === 'text' && repeats(part.text, details))) {
    parts.push({ type: 'text', text: JSON.stringify(details) })
  }
  const texts = parts.flatMap((part) => (part.type === 'text' ? [part.text] : []))
  return { content: texts.length === parts.length ? texts.join('\n') : parts, details, isError }
}

/** Whether `text` says all that `value` does. Servers often wrap a plain value in one key, as in `{ result: text }`. */
function repeats(text: string, value: unknown): boolean {
  const fields = Object.values(Object(value))
  const forms = fields.length === 1 ? [value, fields[0]] : [value]
  try {
    if (forms.includes(text)) return true
    const parsed: unknown = JSON.parse(text)
    return forms.some((form) => isDeepStrictEqual(form, parsed))
  } catch {
    return false
  }
}

function partOf(block: ContentBlock): ContentPart {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text }
    case 'image':
    case 'audio':
      return mediaPart(block.mimeType, block.data)
    case 'resource_link':
      return { type: 'text', text: `${block.name}: ${block.uri}` }
    case 'resource': {
      const { resource } = block
      if ('text' in resource) return { type: 'text', text: `${resource.uri}:\n${resource.text}` }
      return mediaPart(resource.mimeType ?? 'application/octet-stream', resource.blob)
    }
  }
}
