import { fileURLToPath } from 'node:url'
import type { ContentBlock } from '@agentclientprotocol/sdk'
import type { InputPart } from '../../agent/index.ts'
import type { FilePart, ImageContent, TextContent } from '../../messages/index.ts'

export function toInputPart(block: ContentBlock): InputPart {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text }
    case 'image':
    case 'audio':
      return { type: 'file', mediaType: block.mimeType, data: block.data }
    case 'resource_link':
      return { type: 'text', text: `@${pathOf(block.uri)}` }
    case 'resource': {
      const { resource } = block
      if ('blob' in resource) {
        return { type: 'file', mediaType: resource.mimeType ?? 'application/octet-stream', data: resource.blob }
      }
      return { type: 'text', text: `<file path=${JSON.stringify(pathOf(resource.uri))}>\n${resource.text}\n</file>` }
    }
  }
}

/** Converts a file URL to a path, which is what tools take. The fragment is kept, as it holds a selection's lines. */
function pathOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash
  } catch {
    // Another scheme, or a name such as 100%.txt that the editor did not escape.
    return uri
  }
}

export function toBlock(item: TextContent | ImageContent | FilePart): ContentBlock {
  if (item.type === 'text') return { type: 'text', text: item.text }
  const { mediaType: mimeType, data } = item
  const name = ('filename' in item && item.filename) || 'attachment'
  if (/^https?:\/\//i.test(data)) return { type: 'resource_link', uri: data, name, mimeType }
  if (mimeType.startsWith('image/')) return { type: 'image', mimeType, data }
  return { type: 'resource', resource: { uri: `attachment:${encodeURIComponent(name)}`, mimeType, blob: data } }
}
