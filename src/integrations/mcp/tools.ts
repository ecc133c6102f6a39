import { createHash } from 'node:crypto'
import type { CallToolResult, ContentBlock, Tool as Definition } from '@modelcontextprotocol/client'
import { describedBy, type Tool, type ToolResult } from '../../executor/index.ts'
import { type ContentPart, mediaPart } from '../media.ts'
import type { Server } from './server.ts'

const MAX_NAME = 64

/** `server__tool`, in the characters and length that every provider takes. Adds the name to `taken`. */
export function nameFor(server: string, tool: string, taken: Set<string>): string {
  const plain = `${server}__${tool}`.replace(/[^\w-]/g, '_').replace(/^(?=[\d-])/, '_')
  let name = plain
  for (let round = 0; name.length > MAX_NAME || taken.has(name); round++) {
    // A hash and not a count, so that rules and histories still fit when the server gains a tool.
    const hash = createHash('sha256')
      .update(JSON.stringify([server, tool, round]))
      .digest('hex')
      .slice(0, 8)
    name = `${plain.slice(0, MAX_NAME - hash.length - 1)}_${hash}`
  }
  taken.add(name)
  return name
}

export function toolOf(name: string, server: Server, definition: Definition): Tool {
  const { trustReadOnlyHints, timeoutMs } = server.config
  const readOnly = trustReadOnlyHints === true && definition.annotations?.readOnlyHint === true
  return {
    name,
    description: definition.description ?? definition.title ?? '',
    // OpenAI refuses an object schema without properties.
    parameters: describedBy({ properties: {}, ...definition.inputSchema }),
    readOnly,
    // Calls that change something, such as "open the page" and "click", keep their order.
    exclusive: !readOnly,
    // One server's failure spares the calls to others.
    siblingAbort: !readOnly,
    timeoutMs,
    execute: async (args, ctx) => resultOf(await server.call(definition, args, ctx)),
  }
}

function resultOf({ content, structuredContent: details, isError }: CallToolResult): ToolResult {
  const parts = content.map(partOf)
  if (details !== undefined && !content.some(({ type }) => type === 'text')) {
    parts.push({ type: 'text', text: JSON.stringify(details) })
  }
  const texts = parts.flatMap((part) => (part.type === 'text' ? [part.text] : []))
  return { content: texts.length === parts.length ? texts.join('\n') : parts, details, isError }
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
