import { createHash } from 'node:crypto'
import type { Tool as Definition } from '@modelcontextprotocol/client'
import { describedBy, type Tool } from '../../executor/index.ts'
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

/** Names tools so that each keeps its name, and no other tool ever gets it, however the servers' lists change. */
export function namer(): (server: string, tool: string) => string {
  const [names, taken] = [new Map<string, string>(), new Set<string>()]
  return (server, tool) => {
    const key = JSON.stringify([server, tool])
    const name = names.get(key) ?? nameFor(server, tool, taken)
    names.set(key, name)
    return name
  }
}

export function toolOf(name: string, server: Server, definition: Definition): Tool {
  const { trustReadOnlyHints, timeoutMs } = server.config
  const readOnly = trustReadOnlyHints === true && definition.annotations?.readOnlyHint === true
  return {
    name,
    description: definition.description ?? '',
    // OpenAI refuses an object schema without properties.
    parameters: describedBy({ properties: {}, ...definition.inputSchema }),
    readOnly,
    // Calls that change something, such as "open the page" and "click", keep their order.
    exclusive: !readOnly,
    // One server's failure spares the calls to others.
    siblingAbort: !readOnly,
    timeoutMs,
    progressExtendsTimeout: true,
    execute: (args, ctx) => server.call(definition, args, ctx),
  }
}
