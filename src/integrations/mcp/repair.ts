// The SDK rejects a whole answer for one flaw in it. Answers pass through here first, so that only the flaw is lost.

import {
  type Tool as Definition,
  isSpecType,
  type JSONRPCMessage,
  type ProtocolEra,
} from '@modelcontextprotocol/client'
import { leftOut } from '../media.ts'
import { isObject, nestsDeeperThan, withoutNulls } from './json.ts'

/** Descriptions, instructions and schemas go into every request, where no compaction can shrink them. */
const MAX_TEXT = 16_000
const MAX_SCHEMA = 100_000
/** Copying or storing JSON that is nested without bound overflows the stack. */
const MAX_DEPTH = 100

export function repaired(
  message: JSONRPCMessage,
  era: ProtocolEra | undefined,
  onLeftOut: (tool: string, why: string) => void,
): JSONRPCMessage {
  if (!('result' in message)) return message
  const result = withoutNulls(message.result)
  if (Array.isArray(result.tools)) {
    result.tools = result.tools.flatMap((listed: unknown) => {
      const tool = definitionOf(listed)
      if (typeof tool !== 'string') return [tool]
      onLeftOut(String(Object(listed).name ?? '').slice(0, 100), tool)
      return []
    })
  }
  const blocks = Array.isArray(result.content) ? result.content.map(blockOf) : []
  if (nestsDeeperThan(MAX_DEPTH, result.structuredContent)) {
    delete result.structuredContent
    blocks.push(leftOut('structured content', `it is nested over ${MAX_DEPTH} levels deep`))
  }
  const { structuredContent: value = {} } = result
  // Only the newest protocol allows structured content that is no object.
  if (era !== 'modern' && !isObject(value)) result.structuredContent = { result: value }
  if (blocks.length > 0) result.content = blocks
  return { ...message, result }
}

export function shortened(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT).toWellFormed()}\n[The rest is left out.]` : text
}

/**
 * What Belay uses of a listed tool, or why it cannot be used. `outputSchema` is not kept: the SDK would refuse to call
 * a tool whose schema it cannot compile, and would hide the result of a call that has run if it does not match.
 */
function definitionOf(listed: unknown): Definition | string {
  const { name, description, title, inputSchema: schema = {}, annotations } = withoutNulls(listed)
  if (typeof name !== 'string' || !name) return 'it has no name'
  if (nestsDeeperThan(MAX_DEPTH, schema)) return `its inputSchema is nested over ${MAX_DEPTH} levels deep`
  if (JSON.stringify(schema).length > MAX_SCHEMA) return `its inputSchema is over ${MAX_SCHEMA} characters long`
  const definition = {
    name,
    description: shortened([description, title].find((text) => typeof text === 'string') ?? ''),
    inputSchema: { type: 'object', ...withoutNulls(schema) },
    annotations: { readOnlyHint: Object(annotations).readOnlyHint === true },
  }
  return isObject(schema) && isSpecType.Tool(definition)
    ? definition
    : 'its inputSchema is not the JSON Schema of an object'
}

function blockOf(given: unknown): unknown {
  const { annotations, _meta, ...block } = withoutNulls(given)
  if (block.resource) block.resource = withoutNulls(block.resource)
  if (isSpecType.ContentBlock(block)) return block
  const type = typeof block.type === 'string' ? block.type.slice(0, 100) : ''
  return leftOut(`content of the type "${type}"`, 'it is not in a form that Belay knows')
}
