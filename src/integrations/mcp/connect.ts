import type { Tool as Definition } from '@modelcontextprotocol/client'
import type { Tool } from '../../executor/index.ts'
import { BelayError, toBelayError } from '../../messages/index.ts'
import { detached } from '../../scope/index.ts'
import { type McpServerConfig, parseServer } from './config.ts'
import { Server } from './server.ts'
import { nameFor, toolOf } from './tools.ts'

export interface McpOptions {
  /** As in the JSON files of other MCP clients. */
  mcpServers: Record<string, McpServerConfig>
  /** Where stdio servers start. The current folder by default. */
  cwd?: string
  /** Gives up on connecting. It has no effect afterwards. */
  signal?: AbortSignal
}

export interface McpFailure {
  server: string
  error: BelayError
}

export interface McpConnection extends AsyncDisposable {
  tools: Tool[]
  /** The servers that could not be used. The others work all the same. */
  failed: McpFailure[]
  /** Resolves once every server's processes are gone. */
  close(): Promise<void>
}

/**
 * Connects to MCP servers, side by side, and gives their tools. They stay connected until `close`.
 *
 * @example
 * const mcp = await connectMcp({ mcpServers: { docs: { command: 'node', args: ['docs-server.js'] } } })
 * await new Agent({ model, tools: mcp.tools }).run('What does the manual say on ropes?').result
 * await mcp.close()
 */
export async function connectMcp(options: McpOptions): Promise<McpConnection> {
  const { mcpServers, signal }: Partial<McpOptions> = options ?? {}
  if (typeof mcpServers !== 'object' || !mcpServers || Array.isArray(mcpServers)) {
    throw new BelayError('mcp-config', '"mcpServers" must be an object, with an entry for each server by its name.')
  }
  signal?.throwIfAborted()
  const entries = Object.entries(mcpServers).filter(([, entry]) => entry?.disabled !== true && entry?.enabled !== false)
  const results = await detached(() => Promise.all(entries.map(([name, entry]) => open(name, entry, options))))
  const opened = results.filter((result) => 'definitions' in result)
  const close = async (): Promise<void> => {
    await detached(() => Promise.all(opened.map(({ server }) => server.close())))
  }
  if (signal?.aborted) {
    await close()
    throw signal.reason
  }
  const taken = new Set<string>()
  const tools = opened.flatMap(({ server, definitions }) =>
    definitions.map((definition) => toolOf(nameFor(server.name, definition.name, taken), server, definition)),
  )
  return { tools, failed: results.filter((result) => 'error' in result), close, [Symbol.asyncDispose]: close }
}

async function open(
  name: string,
  entry: unknown,
  { cwd = '.', signal }: McpOptions,
): Promise<{ server: Server; definitions: Definition[] } | McpFailure> {
  try {
    const server = new Server(name, parseServer(entry, cwd), cwd)
    return { server, definitions: await server.open(signal) }
  } catch (thrown) {
    const { code, message, cause } = toBelayError(thrown, 'mcp-unavailable')
    return { server: name, error: new BelayError(code, `The MCP server "${name}" ${message}`, { cause }) }
  }
}
